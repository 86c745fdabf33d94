package daemon

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/relist"
	"github.com/node-herald/node-herald/pkg/controller/internal/replace"
	"github.com/node-herald/node-herald/pkg/internal/drain"
)

// replaceWorkers is for a cloud that takes many nodes at once. Each agent waits only two seconds for its answer.
const replaceWorkers = 32

// addReplacements watches the pods that we have released, in all namespaces, and no others.
func (w *wiring) addReplacements(context.Context) error {
	pods := toolscache.NewFilteredListWatchFromClient(w.core.RESTClient(), "pods", metav1.NamespaceAll,
		func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.LabelReleased })
	informer := w.newInformer(relist.AfterBreaks(pods), &corev1.Pod{}, 0, toolscache.Indexers{
		indexNodeName: index(func(pod *corev1.Pod) []string { return []string{pod.Spec.NodeName} }),
	})
	err := w.manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
		informer.RunWithContext(ctx)
		return nil
	}))
	if err != nil {
		return err
	}
	released := func(nodeName string) []*corev1.Pod {
		return indexed[*corev1.Pod](informer.GetIndexer(), indexNodeName, nodeName)
	}
	concerned := w.enqueue(atOnce, func(_ context.Context, object client.Object) []string {
		name, marks := object.GetName(), object.GetAnnotations()
		switch object := object.(type) {
		case *corev1.Pod:
			return []string{object.Spec.NodeName}
		case *v1alpha1.NodeUpgrade:
			name = object.Spec.NodeName
		}
		if marks[notice.AnnotationReplacementsRequest]+marks[notice.AnnotationReplacementsReply] == "" && len(released(name)) == 0 {
			return nil
		}
		return []string{name}
	})
	notOurs := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return replace.Concerns(e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node))
	}})
	return w.newController("replacements", replaceWorkers).
		WatchesRawSource(&source.Informer{Informer: informer, Handler: concerned}).
		Watches(&corev1.Node{}, concerned, notOurs).
		Watches(&v1alpha1.NodeUpgrade{}, concerned).
		Complete(&replace.Reconciler{
			View: w.view, Client: w.manager.GetClient(), Live: w.manager.GetAPIReader(), Clock: w.Clock,
			Drain: drain.NewAPI(w.core.RESTClient()), Released: released,
		})
}
