package daemon

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/remediation"
	"github.com/node-herald/node-herald/pkg/controller/internal/report"
	"github.com/node-herald/node-herald/pkg/controller/internal/rollout"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// bell lets one reconciler wake another. Nothing is lost before that one has started, since it then looks at everything.
type bell struct{ queue atomic.Pointer[Queue] }

func (b *bell) source() source.Source {
	return source.Func(func(_ context.Context, q Queue) error {
		b.queue.Store(&q)
		return nil
	})
}

func (b *bell) ring(names ...string) {
	if q := b.queue.Load(); q != nil {
		for _, name := range names {
			(*q).Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
		}
	}
}

// followPolicies keeps the conditions that policies name in the cache, on a standby too. It returns the policies' store.
func (w *wiring) followPolicies(ctx context.Context) (toolscache.Store, error) {
	informer, err := w.inform(ctx, &v1alpha1.RepairPolicy{})
	if err != nil {
		return nil, err
	}
	// This spares the start a second list of all Nodes.
	var first v1alpha1.RepairPolicyList
	if err := w.manager.GetAPIReader().List(ctx, &first); err != nil {
		return nil, fmt.Errorf("cannot list the RepairPolicies (%w): apply the role that ships with this version", err)
	}
	w.conditions.Name(fleet.Pointers(first.Items))
	follow := func(any) {
		if w.conditions.Name(typed[*v1alpha1.RepairPolicy](informer.GetStore().List())) {
			w.nodeWatch.Break()
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: follow, UpdateFunc: func(_, policy any) { follow(policy) },
	})
	return informer.GetStore(), err
}

func (w *wiring) watchForRepairs(reporter *report.Reporter) error {
	key := []string{"repairs"}
	// Admission goes by the last survey, and a recovery between two surveys does not restart a fault's time.
	ifPolicies := w.enqueue(w.admissionPace, func(context.Context, client.Object) []string {
		if len(w.view.Policies()) == 0 {
			return nil
		}
		return key
	})
	cached, live := w.manager.GetClient(), w.manager.GetAPIReader()
	return w.newController("repairs", 1).
		Watches(&v1alpha1.RepairPolicy{}, w.enqueue(w.admissionPace, func(context.Context, client.Object) []string { return key })).
		Watches(&corev1.Node{}, ifPolicies, factsChanged).
		Watches(&v1alpha1.NodeUpgrade{}, ifPolicies, standingChanged).
		Watches(&v1alpha1.MaintenanceRequest{}, ifPolicies).
		Complete(&rollout.Repairs{
			Client: cached, View: w.view, Clock: w.Clock, Report: reporter,
			Lacks: func(ctx context.Context, p *plan.Policy) []string { return remediation.Lacks(ctx, live, cached, p) },
			Wake: func(upgradeNames []string) {
				w.upgradeBell.ring(upgradeNames...)
				w.admissionBell.ring("fleet")
			},
		})
}
