package daemon

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/node-herald/node-herald/pkg/controller/internal/autoscaling"
	"github.com/node-herald/node-herald/pkg/controller/internal/hooks"
	"github.com/node-herald/node-herald/pkg/internal/drain"
)

// addLifecycleHooks runs even with no hook named, to remove the annotations of an earlier run.
func (w *wiring) addLifecycleHooks(ctx context.Context) error {
	nodes, err := w.inform(ctx, &corev1.Node{})
	if err != nil {
		return err
	}
	reconciler := &hooks.Reconciler{
		Names: w.LifecycleHooks, Limit: w.LifecycleHookLimit, Namespace: w.Namespace, Clock: w.Clock,
		Client: w.manager.GetClient(), Nodes: storeOf[*corev1.Node](nodes.GetStore()).List,
		Pods: drain.NewAPI(w.core.RESTClient()), Report: hooks.NewReporter(nil, nil),
	}
	if len(w.LifecycleHooks) > 0 {
		if reconciler.AWS, err = autoscaling.New(ctx, w.fence.Transport); err != nil {
			return fmt.Errorf("--complete-lifecycle-hooks: %w", err)
		}
		reconciler.Report = hooks.NewReporter(w.manager.GetEventRecorder(name), w.metrics)
	}
	everything := w.enqueue(w.admissionPace, func(context.Context, client.Object) []string { return []string{"scale-ins"} })
	concerned := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return hooks.Concerns(e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node))
	}})
	return w.newController("lifecyclehooks", 1).Watches(&corev1.Node{}, everything, concerned).Complete(reconciler)
}
