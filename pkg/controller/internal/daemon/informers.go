package daemon

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/relist"
	"github.com/node-herald/node-herald/pkg/controller/internal/view"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/step"
)

const (
	// pageSize bounds the memory that a list takes before it is stripped.
	pageSize = 100

	indexNodeName = "nodeName"
	indexBusy     = "busy"
	indexUpgrade  = "upgrade"
)

// startInformers fills the cache before the election, so that a new leader starts at once, and with all of it.
func (w *wiring) startInformers(ctx context.Context) (view.Cache, error) {
	var failure error
	start := func(kind client.Object, indexers toolscache.Indexers) toolscache.Indexer {
		informer, err := w.inform(ctx, kind)
		if err == nil {
			err = informer.AddIndexers(indexers)
		}
		if failure = cmp.Or(failure, err); err != nil {
			return nil
		}
		return informer.GetIndexer()
	}
	plans, freezes := start(&v1alpha1.UpgradePlan{}, nil), start(&v1alpha1.ChangeFreeze{}, nil)
	requests := start(&v1alpha1.MaintenanceRequest{}, nil)
	w.nodes = start(&corev1.Node{}, nil)
	policies, err := w.followPolicies(ctx)
	if failure = cmp.Or(failure, err); failure != nil {
		return view.Cache{}, failure
	}
	pods, err := w.manager.GetCache().GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return view.Cache{}, err
	}
	failure = pods.AddIndexers(toolscache.Indexers{
		indexUpgrade: index(func(pod *corev1.Pod) []string { return []string{pod.Labels[v1alpha1.LabelNodeUpgrade]} }),
	})
	w.upgrades = start(&v1alpha1.NodeUpgrade{}, toolscache.Indexers{
		indexNodeName: index(func(upgrade *v1alpha1.NodeUpgrade) []string { return []string{upgrade.Spec.NodeName} }),
		indexBusy: index(func(upgrade *v1alpha1.NodeUpgrade) []string {
			if fleet.IsBusy(&upgrade.Status) {
				return []string{indexBusy}
			}
			return nil
		}),
	})
	return view.Cache{
		Nodes: storeOf[*corev1.Node](w.nodes), Upgrades: storeOf[*v1alpha1.NodeUpgrade](w.upgrades),
		OfNode: func(name string) []*v1alpha1.NodeUpgrade {
			return indexed[*v1alpha1.NodeUpgrade](w.upgrades, indexNodeName, name)
		},
		Busy: func() []*v1alpha1.NodeUpgrade {
			return indexed[*v1alpha1.NodeUpgrade](w.upgrades, indexBusy, indexBusy)
		},
		StepPods: func(upgradeName string) []*corev1.Pod {
			return indexed[*corev1.Pod](w.pods, indexUpgrade, step.Selector(upgradeName)[v1alpha1.LabelNodeUpgrade])
		},
		Plans: storeOf[*v1alpha1.UpgradePlan](plans).List, Freezes: storeOf[*v1alpha1.ChangeFreeze](freezes).List,
		Requests: storeOf[*v1alpha1.MaintenanceRequest](requests).List, MaxRequests: &w.MaxRequests,
		Policies: storeOf[*v1alpha1.RepairPolicy](policies).List, Conditions: &w.conditions,
	}, failure
}

func index[Object client.Object](keys func(Object) []string) toolscache.IndexFunc {
	return func(object any) ([]string, error) { return keys(object.(Object)), nil }
}

func (w *wiring) transform(object any) (any, error) { return w.strip(object.(runtime.Object)), nil }

func (w *wiring) strip(object runtime.Object) runtime.Object {
	switch object := object.(type) {
	case *corev1.Node:
		return w.stripNode(object)
	case *v1alpha1.NodeUpgrade:
		return w.stripUpgrade(object)
	}
	return object
}

func (w *wiring) stripNode(node *corev1.Node) *corev1.Node {
	cached := storeOf[*corev1.Node](w.nodes).Get(node.Name)
	return preferCached(cached, w.conditions.Stripped(node, cached))
}

func (w *wiring) stripUpgrade(upgrade *v1alpha1.NodeUpgrade) *v1alpha1.NodeUpgrade {
	return preferCached(storeOf[*v1alpha1.NodeUpgrade](w.upgrades).Get(upgrade.Name), view.Compact(upgrade))
}

// preferCached returns the cache's own object if that is the same. Otherwise the list that follows
// a broken watch would hold the fleet twice. After etcd is restored, the same version may name other content.
func preferCached[Object interface {
	*corev1.Node | *v1alpha1.NodeUpgrade
	client.Object
}](cached, fresh Object) Object {
	if cached != nil && cached.GetResourceVersion() == fresh.GetResourceVersion() && reflect.DeepEqual(cached, fresh) {
		return cached
	}
	return fresh
}

// addInformer is how the manager makes each. It notes the pods' store, which the manager hides for a kind that is cached by namespace.
func (w *wiring) addInformer(
	source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	switch kind.(type) {
	case *corev1.Node:
		source = w.nodeWatch.Wrap(source)
	case *v1alpha1.NodeUpgrade:
		source = relist.AfterBreaks(withUpgradeWatch(source, w.core.RESTClient()))
	default:
		source = relist.AfterBreaks(source)
	}
	informer := w.newInformer(source, kind, resync, indexers)
	if _, isPod := kind.(*corev1.Pod); isPod {
		w.pods = informer.GetIndexer()
	}
	return informer
}

// newInformer lists in pages, and strips each. Where the API server cannot stream a list,
// the usual first list is one reply, which holds every Node with all of its images at once.
func (w *wiring) newInformer(
	source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(source)
	listPage := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		// The server ignores the limit of a list from its own cache.
		options.ResourceVersion = ""
		// A list with no limit follows one whose pages have expired, and is taken to be whole.
		if options.Limit > 0 {
			options.Limit = pageSize
		}
		page, err := inner.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return w.stripPage(page)
	}
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: listPage, WatchFuncWithContext: inner.WatchWithContext,
	}, kind, resync, indexers)
}

// stripPage returns pointers, so that an object that the cache has already takes no room until the list is whole.
func (w *wiring) stripPage(page runtime.Object) (runtime.Object, error) {
	listed, err := meta.ListAccessor(page)
	if err != nil {
		return nil, err
	}
	stripped := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: listed.GetResourceVersion(), Continue: listed.GetContinue()}}
	return stripped, meta.EachListItem(page, func(item runtime.Object) error {
		stripped.Items = append(stripped.Items, w.strip(item))
		return nil
	})
}

// inform caches a kind. Its store hands objects out as they are, where a client's List would copy megabytes.
func (w *wiring) inform(ctx context.Context, kind client.Object) (toolscache.SharedIndexInformer, error) {
	informer, err := w.manager.GetCache().GetInformer(ctx, kind)
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("%w: install the CRDs with kubectl apply -k manifests/crds", err)
	} else if err != nil {
		return nil, err
	}
	shared, hasStore := informer.(toolscache.SharedIndexInformer)
	if !hasStore {
		return nil, fmt.Errorf("the informer for %T has no store", kind)
	}
	return shared, nil
}

func storeOf[Object comparable](store toolscache.Store) view.Store[Object] {
	return view.Store[Object]{
		Get: func(name string) Object {
			item, _, _ := store.GetByKey(name) // A store in memory does not fail.
			object, _ := item.(Object)
			return object
		},
		List: func() []Object { return typed[Object](store.List()) },
	}
}

func indexed[Object comparable](store toolscache.Indexer, index, key string) []Object {
	items, _ := store.ByIndex(index, key) // Only an unknown index fails.
	return typed[Object](items)
}

func typed[Object comparable](items []any) []Object {
	objects := make([]Object, len(items))
	for i, item := range items {
		objects[i] = item.(Object)
	}
	return objects
}
