// Package upgrade takes one node through one plan's phases.
//
// Three rules make it safe to stop after any write. The status says what is to
// be done before it is done. A pass ends as soon as the status has changed. And
// nothing is done to a Node or a pod on the word of a cache.
package upgrade

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/gate"
	"github.com/node-herald/node-herald/pkg/controller/internal/machine"
	"github.com/node-herald/node-herald/pkg/controller/internal/nodecache"
	"github.com/node-herald/node-herald/pkg/controller/internal/report"
	"github.com/node-herald/node-herald/pkg/controller/internal/step"
	"github.com/node-herald/node-herald/pkg/internal/drain"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// conflictDelay follows a lost race. No event need come: the winner may have been a kubelet's heartbeat.
const conflictDelay = 50 * time.Millisecond

// Reconciler works on NodeUpgrades.
type Reconciler struct {
	Client client.Client
	Live   client.Reader
	Clock  clock.PassiveClock
	Drain  drain.API
	Pods   step.Builder
	// Logs returns the end of a pod's log.
	Logs       func(ctx context.Context, pod *corev1.Pod) (string, error)
	Gates      *gate.Keeper
	Departures *nodecache.Departures
	Report     *report.Reporter
	// Machines is nil without a management cluster.
	Machines *machine.Guard
	// OwnPod is the name of the pod in which this process runs, if any.
	OwnPod string
}

// pass is one look at one NodeUpgrade.
type pass struct {
	*Reconciler
	now time.Time
	// stored is the NodeUpgrade as it was read, and status is what is to become of its status.
	stored *v1alpha1.NodeUpgrade
	status *v1alpha1.NodeUpgradeStatus
	// plan is nil once it is deleted, and node once it is deleted or replaced.
	plan  *plan.Plan
	plans []*plan.Plan
	node  *corev1.Node
	pods  []corev1.Pod
	alarm fleet.Alarm
	// ended skips the remaining stages.
	ended bool
}

// Reconcile takes the NodeUpgrade one step further.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.reconcile(ctx, request.NamespacedName)
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: conflictDelay}, nil
	case err != nil || p == nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.alarm.After(r.Clock.Now())}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) (*pass, error) {
	p, err := r.read(ctx, r.Client, key)
	if p == nil {
		return nil, err
	}
	if p.atRest() {
		p.review()
		// A first record is worth no further requests: whatever follows from it is checked again.
		if !p.changed() || p.stored.Status.Phase == "" {
			return p, p.commit(ctx)
		}
	}
	if p, err = r.read(ctx, r.Live, key); p == nil {
		return nil, err
	}
	if err := p.readPods(ctx); err != nil {
		return nil, err
	}
	for _, stage := range []func(context.Context) error{
		p.takeStock, p.stopStrayPods, p.syncMarks, p.advance, p.release, p.unprotectMachine, p.syncMetadata,
	} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
		if p.ended || p.changed() {
			break
		}
	}
	return p, p.commit(ctx)
}

// read returns nil if the NodeUpgrade is gone.
func (r *Reconciler) read(ctx context.Context, from client.Reader, key client.ObjectKey) (*pass, error) {
	p := &pass{Reconciler: r, now: r.Clock.Now(), stored: &v1alpha1.NodeUpgrade{}, node: &corev1.Node{}}
	err := from.Get(ctx, key, p.stored)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	p.status = p.stored.Status.DeepCopy()
	if err := p.readPlans(ctx, from); err != nil {
		return nil, err
	}
	err = from.Get(ctx, client.ObjectKey{Name: p.stored.Spec.NodeName}, p.node)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if err != nil || p.status.NodeUID != "" && p.status.NodeUID != p.node.UID {
		p.node = nil
	}
	return p, nil
}

// readPlans takes the other plans from the cache. They only say whose node this is
// to reboot, and a late answer does no harm, since plans take turns.
func (p *pass) readPlans(ctx context.Context, from client.Reader) (err error) {
	if p.plans, err = fleet.ReadPlans(ctx, p.Client); err != nil {
		return err
	}
	var source v1alpha1.UpgradePlan
	if err := from.Get(ctx, client.ObjectKey{Name: p.stored.Spec.PlanName}, &source); err != nil || source.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	if owner := plan.Compile(&source); fleet.Owns(owner, p.stored) {
		p.plan = owner
	}
	return nil
}

func (p *pass) readPods(ctx context.Context) error {
	// Pods exist only under the admitted label.
	if !p.admitted() {
		return nil
	}
	// None is started or waited for in these phases, and a live list is costly.
	if phase := p.status.Phase; p.atWork() && (phase == v1alpha1.PhaseQueued || phase == v1alpha1.PhaseDraining) {
		return nil
	}
	var pods corev1.PodList
	err := p.Live.List(ctx, &pods, client.InNamespace(p.Pods.Namespace), client.MatchingLabels(step.Selector(p.stored)))
	p.pods = pods.Items
	return err
}

// atRest reports whether nothing but the status could need a change.
func (p *pass) atRest() bool {
	return p.plan != nil && p.node != nil && !p.plan.Disowns(p.node) && p.stored.DeletionTimestamp == nil &&
		p.status.Claim == nil && p.status.Machine == nil && !p.admitted() &&
		equality.Semantic.DeepEqual(p.wantedNode(), p.node) && equality.Semantic.DeepEqual(p.wantedMetadata(), p.stored)
}

func (p *pass) admitted() bool { return metav1.HasLabel(p.stored.ObjectMeta, v1alpha1.LabelAdmitted) }

func (p *pass) changed() bool { return !equality.Semantic.DeepEqual(*p.status, p.stored.Status) }

func (p *pass) commit(ctx context.Context) error {
	if !p.changed() {
		return nil
	}
	updated := p.stored.DeepCopy()
	updated.Status = *p.status
	fleet.Stamp(&updated.Status, p.stored.Status.Phase, p.plan, p.now)
	if err := p.Client.Status().Update(ctx, updated); err != nil {
		return client.IgnoreNotFound(err)
	}
	p.Report.Transition(ctx, p.stored, updated)
	return nil
}
