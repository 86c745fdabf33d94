package simulation

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// fault is something that goes wrong, with its chance at each opportunity.
type fault struct {
	name   string
	chance float64
}

var faults []*fault

func newFault(name string, chance float64) *fault {
	faults = append(faults, &fault{name, chance})
	return faults[len(faults)-1]
}

// Between the controller and the API server.
var (
	crash         = newFault("a crash after a write", 0.02)
	falseError    = newFault("a write that lands and reports an error", 0.05)
	lostRequest   = newFault("a lost request", 0.02)
	lateWrite     = newFault("a write that times out and lands later", 0.03)
	frozenLeader  = newFault("a leader that freezes as it sends a write", 0.01)
	frozenCreator = newFault("a leader that freezes as it creates a pod or a remediation", 0.15)
	refusedWrites = newFault("writes that are refused for a long time", 0.02)
	interleaving  = newFault("a step between two requests", 0.15)
	staleCache    = newFault("a stalled watch", 0.02)
	leaderChange  = newFault("a change of leader", 0.05)
)

// By people and other controllers.
var (
	uncordon           = newFault("an operator who uncordons", 0.15)
	staleHolder        = newFault("a cordon holder that is long gone", 0.04)
	relabelled         = newFault("a label that changes", 0.05)
	deletedNode        = newFault("a deleted Node", 0.02)
	returningNode      = newFault("a deleted Node that registers again", 0.5)
	replacedNode       = newFault("a dead node that a health check deletes", 0.5)
	foreignTerminating = newFault("another writer's Terminating", 0.03)
	deletedUpgrade     = newFault("a deleted NodeUpgrade", 0.04)
	heldNode           = newFault("a person who holds a node", 0.05)
	requested          = newFault("a MaintenanceRequest", 0.08)
	requestedAgain     = newFault("a second request for a node, with another drain", 0.2)
	requestedDown      = newFault("a request for a node that is down", 0.3)
	reinstalled        = newFault("a requested Node that is deleted, and registers again not Ready", 0.4)
	poweredOff         = newFault("a technician who switches a node off", 0.6)
	frozenChanges      = newFault("a ChangeFreeze", 0.04)
	tolerantPod        = newFault("a workload that tolerates the cordon", 0.3)
	lateBinding        = newFault("a workload that is bound just after the first empty list", 0.4)
)

// On machines and in their clouds.
var (
	deadNode        = newFault("a node that never returns", 0.15)
	latePods        = newFault("pods that start late", 0.08)
	failedStep      = newFault("a step that fails", 0.1)
	badUpdate       = newFault("an update that is bad on every node", 0.4)
	relabellingStep = newFault("an apply step that changes a label", 0.3)
	preemption      = newFault("a Terminate notice", 0.02)
	withdrawnNotice = newFault("a Terminate notice that is withdrawn", 0.04)
	rebootNotice    = newFault("a cloud's Reboot notice", 0.1)
	powerCut        = newFault("a reboot that nobody asked for", 0.03)
	rollback        = newFault("a boot into the previous version", 0.3)
	restaging       = newFault("an updater that stages again after each boot", 0.03)
	unstaged        = newFault("a staged update that is taken back", 0.04)
	busyPackages    = newFault("a package manager that is busy for a while", 0.06)
)

func (r *run) fault(f *fault) bool {
	chance := f.chance
	if r.sabotage.name != "" {
		chance = max(chance, chanceInSabotage)
	}
	if !r.enabled[f] || !r.chance(chance) {
		return false
	}
	if r.injected[f]++; f != interleaving {
		r.note("fault: %s", f.name)
	}
	return true
}

// meddle is one thing that operators, clouds and workloads do to a rollout. Half of it goes to a node that is at work.
func (r *run) meddle() {
	if claimed := slices.DeleteFunc(all[*v1alpha1.NodeUpgrade](r.store.objects, upgrades), func(u *v1alpha1.NodeUpgrade) bool {
		return u.Status.Claim == nil
	}); len(claimed) > 0 && r.chance(0.5) {
		u := pick(r, claimed...)
		r.meddleWith(r.machine(u.Spec.NodeName), u.Spec.PlanName)
		return
	}
	r.meddleWith(pick(r, r.machines...), r.anyPlanName())
}

func (r *run) meddleWith(m *machine, planName string) {
	if m.node() == nil || r.calm {
		return
	}
	if !plan.IsPlanName(planName) && r.chance(0.8) {
		planName = r.anyPlanName()
	}
	if !r.troubleController() && !r.troubleRepairs(m) && !r.giveOrder(m) && !r.troubleStorage(m) && !r.troubleService(m) && !r.troubleNodePod() &&
		!r.troubleNode(m) && !r.troubleMachine(m) && !r.autoscale(m) && !r.troubleRecord(r.store.upgrade(planName, m.name)) && !r.troublePlan(r.store.plan(planName)) {
		r.carryOn(m, planName)
	}
}

func (r *run) troubleController() bool {
	switch {
	case r.fault(leaderChange):
		r.leader.dead = true
	case r.refusal == nil && r.fault(refusedWrites):
		r.refuse(pick(r, nodes, nodes, pods, upgrades), pick(r, time.Minute, 5*time.Minute, 25*time.Minute))
	default:
		return false
	}
	return true
}

// refusal is an admission webhook that is down, or says no, for every write of the controller to one kind.
type refusal struct {
	kind  kind
	err   error
	until time.Time
}

func (r *run) refuse(k kind, span time.Duration) {
	r.note("writes to %s are refused for %s", k, span)
	r.refusal = &refusal{kind: k, until: r.clock.Now().Add(span), err: pick(r,
		apierrors.NewInternalError(errors.New("failed calling webhook")), apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("denied by a webhook")))}
}

func (r *run) troubleNode(m *machine) bool {
	node := m.node()
	switch {
	case node.Spec.Unschedulable && r.fault(uncordon):
		r.uncordon(m)
	case !node.Spec.Unschedulable && node.Annotations[notice.AnnotationCordonHolders] == "" && r.fault(staleHolder):
		edit(r.store, node, func(node *corev1.Node) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, notice.AnnotationCordonHolders, string(notice.HolderPlanPrefix)+longGone)
		})
	case r.fault(relabelled):
		m.changePool()
	case r.fault(deletedNode):
		r.remove(node)
		if r.fault(returningNode) {
			r.later(pick(r, time.Second, time.Minute, 5*time.Minute), func() { m.mayRegister = true })
		}
	case m.dead && r.fault(replacedNode):
		if r.chance(0.5) {
			m.writeForeignTerminating(reasonUnhealthy)
		}
		r.later(pick(r, 0, 30*time.Second), m.deleteNode)
	case r.fault(foreignTerminating):
		m.writeForeignTerminating(pick(r, reasonUnhealthy, notice.ReasonTerminationRequested))
		r.later(pick(r, 0, time.Minute, 6*time.Minute), pick(r, m.deleteNode, m.clearForeignTerminating, func() {}))
	case node.Spec.Unschedulable && r.fault(tolerantPod):
		r.bindPod(m)
	default:
		return false
	}
	return true
}

func (r *run) troubleMachine(m *machine) bool {
	up := !m.down && !m.goingDown
	switch {
	case r.fault(latePods):
		m.slowUntil = r.later(pick(r, time.Minute, 3*time.Minute, 10*time.Minute), func() {})
	case !m.doomed && r.fault(preemption):
		m.doomed = true
		r.later(pick(r, 0, 30*time.Second, 2*time.Minute, 6*time.Minute), pick(r, m.terminate, m.terminate, func() {}))
	case !m.doomed && r.fault(withdrawnNotice):
		m.doomed = true
		r.later(pick(r, time.Second, 30*time.Second, 2*time.Minute, 6*time.Minute), func() { m.doomed = false })
	case m.event.id == "" && r.fault(rebootNotice):
		m.scheduleEvent()
	case up && r.fault(powerCut):
		m.goDown()
	case !m.restages && r.fault(restaging):
		m.restages, m.pending = true, true
	case m.pending && m.staged == "" && r.fault(unstaged):
		m.pending = false
	case up && r.fault(busyPackages):
		m.busyUntil = r.later(pick(r, 30*time.Second, 2*time.Minute, 8*time.Minute), func() {})
	default:
		return false
	}
	return true
}

func (r *run) troubleRecord(upgrade *v1alpha1.NodeUpgrade) bool {
	switch {
	case upgrade == nil:
		return false
	case r.fault(deletedUpgrade):
		r.remove(upgrade)
	case !upgrade.Spec.Hold && r.fault(heldNode):
		edit(r.store, upgrade, func(u *v1alpha1.NodeUpgrade) { u.Spec.Hold = true })
	default:
		return false
	}
	return true
}

// carryOn is the ordinary life of a cluster.
func (r *run) carryOn(m *machine, name string) {
	plan, upgrade := r.store.plan(name), r.store.upgrade(name, m.name)
	switch {
	case plan == nil && slices.Contains(r.planNames[:], name) && r.chance(0.1):
		r.createPlan(name)
	case plan != nil && r.chance(0.12):
		edit(r.store, plan, pick(r, r.retry, r.retry, r.revise, func(plan *v1alpha1.UpgradePlan) { plan.Spec.Paused = !plan.Spec.Paused && r.chance(0.5) }))
	case r.chance(0.1):
		m.protected = !m.protected && r.chance(0.5)
	case upgrade != nil && r.chance(0.1):
		edit(r.store, upgrade, func(u *v1alpha1.NodeUpgrade) { u.Spec.Hold, u.Spec.GoNow = r.chance(0.3), r.chance(0.3) })
	case upgrade != nil && r.chance(0.05):
		r.retryNode(upgrade)
	case !m.pending && r.chance(0.1):
		m.pending = true
	case !m.node().Spec.Unschedulable:
		r.bindPod(m)
	}
}

// reasonUnhealthy is Gardener's.
const reasonUnhealthy notice.Reason = "Unhealthy"

// writeForeignTerminating may use our agent's own reason, as OpenShift's handler does.
func (m *machine) writeForeignTerminating(reason notice.Reason) {
	edit(m.run.store, m.node(), func(node *corev1.Node) { m.put(node, notice.ConditionTerminating, corev1.ConditionTrue, reason) })
}

func (m *machine) clearForeignTerminating() {
	if node := m.node(); node != nil && nodestate.Terminating(node) && !agentSaysTerminating(node) {
		edit(m.run.store, node, func(node *corev1.Node) { removeCondition(node, notice.ConditionTerminating) })
	}
}

func (m *machine) changePool() {
	edit(m.run.store, m.node(), func(node *corev1.Node) {
		node.Labels[poolLabel] = map[string]string{"a": "b", "b": "a"}[node.Labels[poolLabel]]
	})
}

func (m *machine) deleteNode() {
	if node := m.node(); node != nil {
		m.run.remove(node)
	}
}

// terminate is the cloud taking the machine away. Its Node goes a little later.
func (m *machine) terminate() {
	m.run.note("the cloud ends %s", m.name)
	m.goingDown, m.down, m.dead, m.hung = false, true, true, false
	m.run.later(pick(m.run, 0, time.Minute, 5*time.Minute), m.deleteNode)
}

// rollBack is a boot loader that falls back to the previous entry.
func (m *machine) rollBack() {
	if !m.down && !m.goingDown {
		m.staged = m.previous
		m.goDown()
	}
}
