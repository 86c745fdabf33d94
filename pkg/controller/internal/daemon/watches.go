package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/admission"
	"github.com/node-herald/node-herald/pkg/controller/internal/nodecache"
	"github.com/node-herald/node-herald/pkg/controller/internal/upgrade"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

const (
	planWorkers    = 4
	upgradeWorkers = 16

	// Events are gathered for this long before a pass that reads the whole fleet. Beyond
	// smallFleet objects the delay grows with the pass, so that the cost per second does not.
	admissionDelay = 25 * time.Millisecond
	summaryDelay   = 200 * time.Millisecond
	smallFleet     = 500

	shortestBackoff = 20 * time.Millisecond
	longestBackoff  = 10 * time.Second
)

// nodeChanged lets a kubelet's routine status update wake nobody.
var nodeChanged = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return nodecache.Changed(e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node))
}})

// factsChanged is for those who read the whole fleet.
var factsChanged = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return nodecache.FactsChanged(e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node))
}})

var planChanged = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return plan.Edited(e.ObjectOld.(*v1alpha1.UpgradePlan), e.ObjectNew.(*v1alpha1.UpgradePlan))
}})

// standingChanged spares admission the many steps of a node at work for a plan, which free nothing.
var standingChanged = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := &e.ObjectOld.(*v1alpha1.NodeUpgrade).Status, &e.ObjectNew.(*v1alpha1.NodeUpgrade).Status
	requested := e.ObjectNew.(*v1alpha1.NodeUpgrade).Spec.PlanName == v1alpha1.RequestsPlanName
	return requested || !fleet.Working(before) || !fleet.Working(after) || before.Attempts != after.Attempts ||
		before.Claim == nil || after.Claim == nil || before.Claim.Idle || after.Claim.Idle || after.Phase == v1alpha1.PhaseOutOfService ||
		e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() ||
		(before.Phase == v1alpha1.PhasePreparing) != (after.Phase == v1alpha1.PhasePreparing)
}})

// claimEnded is the one event for which admission does not wait, since the next node may go.
var claimEnded = builder.WithPredicates(predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
	UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.(*v1alpha1.NodeUpgrade).Status.Claim != nil && e.ObjectNew.(*v1alpha1.NodeUpgrade).Status.Claim == nil
	},
})

// revisionCompleted is news for the node's other records: that of a renamed plan inherits the work, and has no event of its own.
var revisionCompleted = builder.WithPredicates(predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
	UpdateFunc: func(e event.UpdateEvent) bool {
		return !e.ObjectOld.(*v1alpha1.NodeUpgrade).Status.CompletedAt.Equal(e.ObjectNew.(*v1alpha1.NodeUpgrade).Status.CompletedAt)
	},
})

// newController returns a builder whose waits run on the injected clock.
func (w *wiring) newController(name string, workers int) *builder.Builder {
	return builder.ControllerManagedBy(w.manager).Named(name).WithOptions(runtimecontroller.Options{
		MaxConcurrentReconciles: workers,
		LogConstructor: func(request *reconcile.Request) logr.Logger {
			if request == nil {
				// All that it says is which watches it starts. Errors are logged at any level.
				return w.Logger.WithValues("controller", name).V(1)
			}
			return w.Logger.WithValues("controller", name, "object", request.Name)
		},
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](shortestBackoff, longestBackoff),
		NewQueue: func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) Queue {
			return w.WrapQueue(workqueue.NewTypedRateLimitingQueueWithConfig(limiter,
				workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name, Clock: w.Clock}))
		},
	})
}

func (w *wiring) watchForAdmission(reconciler *admission.Reconciler) error {
	wholeFleet := func(context.Context, client.Object) []string { return []string{"fleet"} }
	everything := w.enqueue(w.admissionPace, wholeFleet)
	urgently := w.enqueue(atOnce, func(ctx context.Context, object client.Object) []string {
		reconciler.Interrupt()
		return wholeFleet(ctx, object)
	})
	reconciler.Gates.Wake = func() { w.admissionBell.ring("fleet") }
	return w.newController("admission", 1).
		Watches(&v1alpha1.UpgradePlan{}, everything, planChanged).
		Watches(&v1alpha1.NodeUpgrade{}, everything, standingChanged).
		Watches(&v1alpha1.NodeUpgrade{}, urgently, claimEnded).
		WatchesRawSource(w.admissionBell.source()).
		Watches(&corev1.Node{}, everything, factsChanged).
		Watches(&v1alpha1.ChangeFreeze{}, everything).
		Watches(&v1alpha1.MaintenanceRequest{}, everything).
		Complete(reconciler)
}

func (w *wiring) watchForRequestsAndFreezes(reconciler reconcile.Reconciler) error {
	everything := w.enqueue(w.admissionPace, func(context.Context, client.Object) []string { return []string{"requests"} })
	ifRequested := w.enqueue(w.admissionPace, func(_ context.Context, object client.Object) []string {
		for _, request := range w.view.Requests() {
			// Any node may be, or hold up, one of a group whose turn has yet to come.
			if nodes := plan.RequestedNodes(request); len(nodes) == 0 || slices.Contains(nodes, nodeNameOf(object)) {
				return []string{"requests"}
			}
		}
		return nil
	})
	// A freeze says whether it matches any node.
	ifFreezes := w.enqueue(w.summaryPace, func(context.Context, client.Object) []string {
		if len(w.view.Intent(w.Clock.Now()).Freezes) == 0 {
			return nil
		}
		return []string{"requests"}
	})
	return w.newController("requests", 1).
		Watches(&corev1.Node{}, ifFreezes, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(&v1alpha1.NodeUpgrade{}, ifRequested).
		Watches(&corev1.Node{}, ifRequested, factsChanged).
		Watches(&v1alpha1.UpgradePlan{}, ifRequested, planChanged).
		Watches(&v1alpha1.ChangeFreeze{}, everything).
		Watches(&v1alpha1.MaintenanceRequest{}, everything).
		Complete(reconciler)
}

func (w *wiring) watchForPlans(reconciler reconcile.Reconciler) error {
	allPlans := w.enqueue(w.summaryPace, func(context.Context, client.Object) (names []string) {
		for _, p := range w.view.Intent(w.Clock.Now()).Plans {
			names = append(names, p.Name)
		}
		return names
	})
	itself := func(_ context.Context, p client.Object) []string { return []string{p.GetName()} }
	return w.newController("upgradeplan", planWorkers).
		Watches(&v1alpha1.UpgradePlan{}, w.enqueue(w.admissionPace, itself), planChanged).
		// Its own status has to wait like any other news, or each write would bring the next.
		Watches(&v1alpha1.UpgradePlan{}, w.enqueue(w.summaryPace, itself)).
		Watches(&v1alpha1.UpgradePlan{}, allPlans, planChanged).
		Watches(&v1alpha1.NodeUpgrade{}, w.enqueue(w.summaryPace, func(_ context.Context, object client.Object) []string {
			return []string{object.(*v1alpha1.NodeUpgrade).Spec.PlanName}
		})).
		Watches(&corev1.Node{}, allPlans, factsChanged).
		Watches(&v1alpha1.ChangeFreeze{}, allPlans).
		Watches(&v1alpha1.MaintenanceRequest{}, allPlans).
		Complete(reconciler)
}

func (w *wiring) watchForUpgrades(reconciler *upgrade.Reconciler) error {
	ofNode := w.enqueue(atOnce, func(_ context.Context, object client.Object) []string {
		names, _ := w.upgrades.IndexKeys(indexNodeName, nodeNameOf(object)) // Only an unknown index fails.
		return names
	})
	return w.newController("nodeupgrade", upgradeWorkers).
		For(&v1alpha1.NodeUpgrade{}).
		WatchesRawSource(w.upgradeBell.source()).
		Watches(&v1alpha1.UpgradePlan{}, w.enqueue(atOnce, w.upgradesTouchedBy), planChanged).
		Watches(&corev1.Node{}, ofNode, nodeChanged).
		Watches(&v1alpha1.NodeUpgrade{}, ofNode, revisionCompleted).
		Watches(&v1alpha1.MaintenanceRequest{}, w.enqueue(atOnce, func(_ context.Context, request client.Object) (names []string) {
			for _, nodeName := range plan.RequestedNodes(request.(*v1alpha1.MaintenanceRequest)) {
				names = append(names, plan.UpgradeName(v1alpha1.RequestsPlanName, nodeName))
			}
			return names
		})).
		Watches(&corev1.Pod{}, w.enqueue(atOnce, func(_ context.Context, pod client.Object) []string {
			if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
				return []string{owner.Name}
			}
			return nil
		})).
		Complete(reconciler)
}

// nodeNameOf takes a Node or a NodeUpgrade.
func nodeNameOf(object client.Object) string {
	if upgrade, isUpgrade := object.(*v1alpha1.NodeUpgrade); isUpgrade {
		return upgrade.Spec.NodeName
	}
	return object.GetName()
}

// upgradesTouchedBy names the plan's own. Its deletion touches all, since others take over its work, or make room for its records.
func (w *wiring) upgradesTouchedBy(_ context.Context, edited client.Object) (names []string) {
	deleted := w.view.Intent(w.Clock.Now()).Owner(edited.GetName()) == nil
	for _, upgrade := range typed[*v1alpha1.NodeUpgrade](w.upgrades.List()) {
		// Any other with a finalizer may have marks on its node for this plan's soak.
		if deleted || upgrade.Spec.PlanName == edited.GetName() || len(upgrade.Finalizers) > 0 {
			names = append(names, upgrade.Name)
		}
	}
	return names
}

// tellView passes on the events that wake no reconciler too, and counts the Nodes.
func (w *wiring) tellView(ctx context.Context) error {
	for _, kind := range []client.Object{&corev1.Node{}, &v1alpha1.NodeUpgrade{}} {
		informer, err := w.inform(ctx, kind)
		if err != nil {
			return err
		}
		changed := func(item any, added int64) {
			if missed, isTombstone := item.(toolscache.DeletedFinalStateUnknown); isTombstone {
				item = missed.Obj
			}
			if _, isNode := item.(*corev1.Node); isNode {
				w.nodeCount.Add(added)
			}
			w.view.Changed(item.(client.Object))
		}
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(item any) { changed(item, 1) }, UpdateFunc: func(_, item any) { changed(item, 0) },
			DeleteFunc: func(item any) { changed(item, -1) },
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func atOnce() time.Duration { return 0 }

func (w *wiring) admissionPace() time.Duration { return scaled(admissionDelay, w.nodeCount.Load()) }

func (w *wiring) summaryPace() time.Duration { return scaled(summaryDelay, w.nodeCount.Load()) }

func scaled(delay time.Duration, objects int64) time.Duration {
	return delay * time.Duration(max(objects, smallFleet)) / smallFleet
}

// enqueue asks for the objects that an event bears on to be reconciled after delay.
func (w *wiring) enqueue(delay func() time.Duration, names func(context.Context, client.Object) []string) handler.Funcs {
	add := func(ctx context.Context, object client.Object, q Queue) {
		// Each handler hears of an event in its own time, and tellView's may be the last.
		w.view.Changed(object)
		for _, name := range names(ctx, object) {
			q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}, delay())
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q Queue) { add(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q Queue) { add(ctx, e.ObjectNew, q) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q Queue) { add(ctx, e.Object, q) },
	}
}
