package admission

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// ledger is what is spent, across all plans. Grants are entered as they are made.
type ledger struct {
	fleet *fleet.Fleet
	// claims maps a node to the NodeUpgrade that has it.
	claims map[string]*v1alpha1.NodeUpgrade
	out    map[string]bool
	// controlPlaneOut and controlPlaneDown name one such node, if there is any.
	controlPlaneOut  string
	controlPlaneDown []string
	notReady         int
	budgets          map[string]*budget
}

// budget is what is spent of one plan's limits.
type budget struct {
	limit int
	// out counts the plan's nodes that any plan has out, and own those that it has out itself.
	out, own           int
	soaking, preparing int
	zones              map[string]bool
}

func newLedger(f *fleet.Fleet) *ledger {
	l := &ledger{fleet: f, claims: map[string]*v1alpha1.NodeUpgrade{}, out: map[string]bool{}, budgets: map[string]*budget{}}
	for _, p := range f.Plans {
		l.budgets[p.Name] = &budget{limit: p.MaxUnavailable(f.Rollout(p).Size()), zones: map[string]bool{}}
	}
	for _, upgrade := range f.Upgrades {
		claim, name := upgrade.Status.Claim, upgrade.Spec.NodeName
		if b := l.budgets[upgrade.Spec.PlanName]; b != nil && upgrade.Status.Phase == v1alpha1.PhasePreparing {
			b.preparing++
		}
		if claim == nil {
			continue
		}
		l.claims[name] = upgrade
		if claim.Slot && !writtenOff(upgrade, f.Nodes[name]) {
			l.takeOut(upgrade.Spec.PlanName, name, claim.ControlPlane)
		}
	}
	for name, node := range f.Nodes {
		if nodestate.Ready(node) {
			continue
		}
		if nodestate.ControlPlane(node) {
			l.controlPlaneDown = append(l.controlPlaneDown, name)
		}
		if !l.out[name] {
			l.notReady++
		}
	}
	return l
}

// writtenOff reports whether the cloud, and no longer a plan, has the node out.
func writtenOff(upgrade *v1alpha1.NodeUpgrade, node *corev1.Node) bool {
	return upgrade.Status.Reason == v1alpha1.ReasonNodeTerminating && upgrade.Status.Claim.ReleaseWaitsFor != "" &&
		node != nil && nodestate.Terminating(node) && !nodestate.Ready(node)
}

func (l *ledger) takeOut(planName, nodeName string, controlPlane bool) {
	l.out[nodeName] = true
	node := l.fleet.Nodes[nodeName]
	if (controlPlane || node != nil && nodestate.ControlPlane(node)) && nodeName > l.controlPlaneOut {
		l.controlPlaneOut = nodeName
	}
	for _, p := range l.fleet.Plans {
		b := l.budgets[p.Name]
		if p.Name == planName {
			b.own++
		}
		// A node whose labels cannot be seen may be anybody's.
		if p.Name == planName || node == nil || p.Selects(node) {
			b.out++
			if node != nil {
				b.zones[fleet.ZoneOf(node)] = true
			}
		}
	}
}

// slotFor says whether p may take one more node out, as far as budgets go.
func (l *ledger) slotFor(p *plan.Plan, node *corev1.Node) fleet.Wait {
	for _, other := range l.fleet.Plans {
		// Another plan's budget binds while that plan is spending it.
		if b := l.budgets[other.Name]; other != p && b.own > 0 && b.out >= b.limit && other.Selects(node) {
			return fleet.Waitf(v1alpha1.ReasonWaitingForSlot, "Plan %s also selects this node, and has used up its maxUnavailable of %d.", other.Name, b.limit)
		}
	}
	if b := l.budgets[p.Name]; b.out >= b.limit {
		return waitingForSlot
	}
	return fleet.Wait{}
}

func (l *ledger) controlPlaneFor(node *corev1.Node) fleet.Wait {
	if !nodestate.ControlPlane(node) {
		return fleet.Wait{}
	}
	if l.controlPlaneOut != "" && l.controlPlaneOut != node.Name {
		return fleet.Waitf(v1alpha1.ReasonControlPlaneBusy, "Control-plane node %s is out, and they go one at a time.", l.controlPlaneOut)
	}
	down := ""
	for _, name := range l.controlPlaneDown {
		if name != node.Name {
			down = max(down, name)
		}
	}
	if down != "" {
		return fleet.ControlPlaneDown(down)
	}
	return fleet.Wait{}
}
