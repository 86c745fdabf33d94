package daemon

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/controller/internal/notify"
	"github.com/node-herald/node-herald/pkg/controller/internal/taint"
)

// taintWorkers lets a pool that is preempted at once be tainted well within its notice.
const taintWorkers = 16

// addTaints runs even with every taint switched off, to remove those of an earlier run.
func (w *wiring) addTaints(context.Context) error {
	policy := taint.Policy{Notices: w.NoticeTaints, OutOfService: w.OutOfServiceTaint}
	concerned := w.enqueue(atOnce, func(_ context.Context, node client.Object) []string {
		if !policy.Concerns(node.(*corev1.Node)) {
			return nil
		}
		return []string{node.GetName()}
	})
	// A Node that looks unchanged counts too: its taint may have come and gone while the watch was down.
	return w.newController("taint", taintWorkers).Watches(&corev1.Node{}, concerned).
		Complete(&taint.Reconciler{Client: w.manager.GetClient(), Policy: policy})
}

func (w *wiring) addNotifications(context.Context) error {
	return w.manager.Add(notify.New(notify.Options{
		Cache: w.manager.GetCache(), Core: w.core, Namespace: w.Namespace, Clock: w.Clock,
		Logger: w.manager.GetLogger().WithName("notifications"), MayWrite: w.fence.Check,
	}, w.metrics))
}
