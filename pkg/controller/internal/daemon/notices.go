package daemon

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/controller/internal/notify"
	"github.com/node-herald/node-herald/pkg/controller/internal/taint"
)

// taintWorkers lets a pool that is preempted at once be tainted well within its notice.
const taintWorkers = 16

// addTaints runs even with every taint switched off, to remove those of an earlier run.
func (w *wiring) addTaints(context.Context) error {
	return w.newController("taint", taintWorkers).For(&corev1.Node{}, nodeChanged).Complete(&taint.Reconciler{
		Client: w.manager.GetClient(),
		Policy: taint.Policy{Notices: w.NoticeTaints, OutOfService: w.OutOfServiceTaint},
	})
}

func (w *wiring) addNotifications(context.Context) error {
	return w.manager.Add(notify.New(notify.Options{
		Cache: w.manager.GetCache(), Core: w.core, Namespace: w.Namespace, Clock: w.Clock,
		Logger: w.manager.GetLogger().WithName("notifications"), MayWrite: w.fence.Check,
	}, w.metrics))
}
