package daemon

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
)

// startInformers fills the cache before the election, so that a new leader starts at once, and with all of it.
func (w *wiring) startInformers(ctx context.Context) (fleet.Cache, error) {
	if _, err := inform(ctx, w, &v1alpha1.UpgradePlan{}); err != nil {
		return fleet.Cache{}, err
	}
	upgrades, err := inform(ctx, w, &v1alpha1.NodeUpgrade{})
	if err != nil {
		return fleet.Cache{}, err
	}
	nodes, err := inform(ctx, w, &corev1.Node{})
	if err != nil {
		return fleet.Cache{}, err
	}
	counted := func() []*corev1.Node {
		all := nodes()
		w.fleetSize.Store(int64(len(all)))
		return all
	}
	err = w.manager.GetFieldIndexer().IndexField(ctx, &v1alpha1.NodeUpgrade{}, indexNodeName, func(object client.Object) []string {
		return []string{object.(*v1alpha1.NodeUpgrade).Spec.NodeName}
	})
	return fleet.Cache{Plans: w.manager.GetClient(), Nodes: counted, Upgrades: upgrades}, err
}

// inform caches a kind, and returns the way to list it without copies.
func inform[Object client.Object](ctx context.Context, w *wiring, kind Object) (func() []Object, error) {
	informer, err := w.manager.GetCache().GetInformer(ctx, kind)
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("%w: install the CRDs with kubectl apply -k manifests/crds", err)
	} else if err != nil {
		return nil, err
	}
	shared, hasStore := informer.(toolscache.SharedInformer)
	if !hasStore {
		return nil, fmt.Errorf("the informer for %T has no store", kind)
	}
	return func() []Object {
		items := shared.GetStore().List()
		objects := make([]Object, len(items))
		for i, item := range items {
			objects[i] = item.(Object)
		}
		return objects
	}, nil
}
