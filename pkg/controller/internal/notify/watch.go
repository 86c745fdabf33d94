package notify

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/nodecache"
)

// watchNews keeps the board current, and returns once every object is on it. It takes each event
// as it comes, with no queue, because by the time of a reconcile the Node may be gone.
func (n *Notifier) watchNews(ctx context.Context) error {
	for _, kind := range []client.Object{
		&v1alpha1.ChangeFreeze{}, &v1alpha1.MaintenanceRequest{}, &corev1.Node{}, &v1alpha1.NodeUpgrade{}, &v1alpha1.UpgradePlan{},
		&v1alpha1.RepairPolicy{},
	} {
		informer, err := n.Cache.GetInformer(ctx, kind)
		if err != nil {
			return err
		}
		registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { n.post(object.(client.Object)) },
			UpdateFunc: func(before, after any) { n.update(before.(client.Object), after.(client.Object)) },
			DeleteFunc: func(object any) {
				if missed, isTombstone := object.(toolscache.DeletedFinalStateUnknown); isTombstone {
					object = missed.Obj
				}
				if gone, known := object.(client.Object); known {
					n.withdraw(gone)
				}
			},
		})
		if err != nil {
			return err
		}
		toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced)
	}
	return ctx.Err()
}

func (n *Notifier) update(before, after client.Object) {
	if node, isNode := after.(*corev1.Node); isNode && !nodecache.Changed(before.(*corev1.Node), node) {
		return
	}
	if before.GetUID() != after.GetUID() {
		n.withdraw(before)
	}
	n.post(after)
}

func (n *Notifier) withdraw(object client.Object) {
	if _, isPlan := object.(*v1alpha1.UpgradePlan); isPlan {
		n.postingPlan.Lock()
		defer n.postingPlan.Unlock()
		delete(n.plans, object.GetName())
	}
	n.board.post(object.GetUID(), nil, n.Clock.Now())
}

func (n *Notifier) post(object client.Object) {
	var all []news
	switch object := object.(type) {
	case *corev1.Node:
		all = nodeNews(object)
	case *v1alpha1.NodeUpgrade:
		n.board.post(object.UID, upgradeNews(object), n.Clock.Now())
		n.postWork(object.Spec.PlanName, finishedAt(&object.Status))
		return
	case *v1alpha1.UpgradePlan:
		n.postingPlan.Lock()
		defer n.postingPlan.Unlock()
		n.postPlan(object)
		return
	case *v1alpha1.MaintenanceRequest:
		all = requestNews(object)
	case *v1alpha1.ChangeFreeze:
		all = freezeNews(object)
	case *v1alpha1.RepairPolicy:
		all = policyNews(object)
	}
	n.board.post(object.GetUID(), all, n.Clock.Now())
}

// postPlan needs postingPlan.
func (n *Notifier) postPlan(plan *v1alpha1.UpgradePlan) {
	now := n.Clock.Now()
	n.plans[plan.Name] = plan
	n.board.post(plan.UID, slices.Concat(riskNews(plan), planNews(plan, now, n.lastWork[plan.Name])), now)
}

// postWork posts the plan again, which can turn Ready before the watch of NodeUpgrades has told of its last node's end.
func (n *Notifier) postWork(planName string, finished time.Time) {
	n.postingPlan.Lock()
	defer n.postingPlan.Unlock()
	if !finished.After(n.lastWork[planName]) {
		return
	}
	n.lastWork[planName] = finished
	if plan := n.plans[planName]; plan != nil {
		n.postPlan(plan)
	}
}

// watchSecret calls changed with each version of the Secret, and with nil when it is deleted, until ctx ends.
// It is not in the manager's cache, so that trouble with it holds up nothing else.
func (n *Notifier) watchSecret(ctx context.Context, changed func(*corev1.Secret)) {
	_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: toolscache.NewListWatchFromClient(n.Core.RESTClient(), "secrets", n.Namespace,
			fields.OneTermEqualSelector("metadata.name", notice.NotificationsSecret)),
		ObjectType: &corev1.Secret{},
		Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(secret any) { changed(secret.(*corev1.Secret)) },
			UpdateFunc: func(before, after any) {
				if secret := after.(*corev1.Secret); secret.ResourceVersion != before.(*corev1.Secret).ResourceVersion {
					changed(secret)
				}
			},
			DeleteFunc: func(any) { changed(nil) },
		},
	})
	informer.RunWithContext(ctx)
}
