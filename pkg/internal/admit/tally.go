package admit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// tally is what is spent, across all owners.
type tally struct {
	fleet *fleet.Fleet
	// claims maps a node to the NodeUpgrades that have it. At most one of them is at work.
	claims map[string][]*v1alpha1.NodeUpgrade
	// controlPlaneOut can have several nodes, since an agent asks nobody before it drains. lasting is as in a budget.
	out, controlPlaneOut, lasting sets.Set[string]
	// slotless has the nodes that requests cordoned while they were down, and that wait for a slot in which to be drained.
	slotless sets.Set[string]
	// requestOf has the group of each node that is in one, and groups the ruling on each that still waits.
	requestOf map[string]string
	groups    map[string]GroupRuling
	// repairing has, by policy, the nodes that count against its maxConcurrent.
	repairing map[string]sets.Set[string]
	notReady  []string
	budgets   map[string]*budget
	// inOrder has the budgets in the order of their owners.
	inOrder []*budget
	// alarm rings when time alone changes the tally.
	alarm fleet.Alarm
}

// outage is one node that is out through us.
type outage struct {
	// owner is empty for the agent, and record nil where there is no claim.
	owner, node string
	record      *v1alpha1.NodeUpgrade
	lasts       bool
}

func newTally(f *fleet.Fleet) *tally {
	s := &tally{
		fleet: f, claims: map[string][]*v1alpha1.NodeUpgrade{}, budgets: map[string]*budget{}, repairing: map[string]sets.Set[string]{},
		requestOf: map[string]string{}, groups: map[string]GroupRuling{},
		out: sets.New[string](), controlPlaneOut: sets.New[string](), lasting: sets.New[string](), slotless: sets.New[string](),
	}
	for _, owner := range f.Owners {
		s.budgets[owner.Name] = newBudget(f, owner)
		s.inOrder = append(s.inOrder, s.budgets[owner.Name])
	}
	s.noteGroups()
	for _, upgrade := range f.Busy {
		claim, owner, name := upgrade.Status.Claim, upgrade.Spec.PlanName, upgrade.Spec.NodeName
		if b := s.budgets[owner]; b != nil && upgrade.Status.Phase == v1alpha1.PhasePreparing {
			b.preparing++
		}
		if claim == nil {
			continue
		}
		if s.claims[name] = append(s.claims[name], upgrade); claim.Slot {
			s.takeOut(outage{owner, name, upgrade, keptForPerson(upgrade) || fleet.Stuck(claim, f.Now)})
		}
		if s.noteRepair(upgrade); claim.StuckAt != nil {
			s.alarm.Set(f.Now, claim.StuckAt.Time)
		}
	}
	for name, node := range f.Notable {
		switch {
		case nodestate.OutForRequest(node), nodestate.DownUnderRequest(node) && f.Owner(v1alpha1.RequestsPlanName).Requested(node):
			hasSlot := s.out.Has(name)
			if s.takeOut(outage{owner: v1alpha1.RequestsPlanName, node: name, lasts: true}); !hasSlot {
				s.slotless.Insert(name)
			}
		case s.out.Has(name):
		case nodestate.OutForReboot(node):
			s.takeOut(outage{node: name, lasts: !nodestate.Ready(node)})
		case !nodestate.Ready(node):
			s.notReady = append(s.notReady, name)
		}
	}
	slices.Sort(s.notReady)
	s.ruleOnGroups()
	return s
}

func keptForPerson(upgrade *v1alpha1.NodeUpgrade) bool {
	return upgrade.Spec.PlanName == v1alpha1.RequestsPlanName && !fleet.Back(upgrade.Status.Claim) ||
		upgrade.Status.Phase == v1alpha1.PhaseOutOfService
}

func (s *tally) takeOut(o outage) {
	node := s.fleet.Nodes[o.node]
	s.slotless.Delete(o.node)
	if s.out.Insert(o.node); o.lasts {
		s.lasting.Insert(o.node)
	}
	if o.record != nil && o.record.Status.Claim.ControlPlane || node != nil && nodestate.ControlPlane(node) {
		s.controlPlaneOut.Insert(o.node)
	}
	for _, b := range s.inOrder {
		if !o.countsFor(b.owner, node) {
			continue
		}
		name := o.node
		if b.owner.Name == v1alpha1.RequestsPlanName {
			name = cmp.Or(s.requestOf[name], name)
		}
		if b.out.Insert(name); o.lasts {
			b.lasting.Insert(name)
		}
		if node != nil {
			b.noteDomain(name, node.Labels)
		} else if o.record != nil {
			b.noteDomain(name, o.record.Status.NodeLabels)
		}
	}
}

func (o outage) countsFor(owner *job.Owner, node *corev1.Node) bool {
	switch {
	case owner.Name == o.owner || owner.Plan == nil:
		return owner.Name == o.owner
	case o.record == nil:
		return owner.Selects(node)
	}
	// A node of which no label is known may be any plan's.
	return fleet.SelectsOrSelected(owner.Plan, o.record, node) || node == nil && len(o.record.Status.NodeLabels) == 0
}

// binds reports whether the job needs a slot of this budget for the node.
func (b *budget) binds(j *job.Job, node *corev1.Node) bool {
	return b.owner.Name == j.Owner.Name || b.owner.Plan != nil && b.owner.Selects(node)
}

// slotFor says whether the job may take one more node out, as far as budgets go.
func (s *tally) slotFor(j *job.Job, node *corev1.Node) fleet.Wait {
	own := s.budgets[j.Owner.Name]
	if own != nil && own.owner.Plan != nil && own.reaches(own.taken(node.Name)) {
		return WaitingForSlot
	}
	for _, b := range s.inOrder {
		if b.reaches(b.taken(node.Name)-s.waitingAlike(j, node, b.out).Len()) && b.binds(j, node) {
			return b.usedUp()
		}
	}
	for _, b := range s.inOrder {
		if b.shutFor != "" && j.Priority != job.Requested && b.binds(j, node) {
			return fleet.Wait{Reason: v1alpha1.ReasonWaitingForSlot, Message: "MaintenanceRequest " + b.shutFor + " is next, with a group of nodes."}
		}
		if len(b.domains) > 0 && b.binds(j, node) {
			if wait := b.domainWait(node, s.waitingAlike(j, node, b.out)); wait.Blocks() {
				return wait
			}
		}
	}
	if own == nil {
		return fleet.Wait{}
	}
	unwell := own.unwellBesides(node.Name)
	if len(unwell) == 0 || !own.reaches(own.taken(node.Name)+len(unwell)) {
		return fleet.Wait{}
	}
	if down := slices.DeleteFunc(slices.Clone(unwell), func(name string) bool { return nodestate.Ready(s.fleet.Nodes[name]) }); len(down) > 0 {
		return fleet.Waitf(v1alpha1.ReasonTooManyNotReady, "These nodes are not Ready, and count against the plan's maxUnavailable of %d: %s. "+
			"Repair or delete them, or raise maxUnavailable.", own.limit(), fleet.Enumerate(down))
	}
	return fleet.Waitf(v1alpha1.ReasonWaitingForSlot, "Others have these nodes out of service, and they count against the plan's "+
		"maxUnavailable of %d: %s. Return them, or raise maxUnavailable.", own.limit(), fleet.Enumerate(unwell))
}

// waitingAlike picks those of the nodes that do not hold this one back, since all of them would wait for each other.
func (s *tally) waitingAlike(j *job.Job, node *corev1.Node, out sets.Set[string]) sets.Set[string] {
	if !j.Has(job.KeepOut) || !s.slotless.Has(node.Name) {
		return nil
	}
	return s.slotless.Intersection(out).Delete(node.Name)
}

// reserve keeps the next free slot of every budget for the node. Otherwise a budget that is free now would be used up again by the
// time that another is. It keeps none unless the node is next in all of them, with no person's help.
func (s *tally) reserve(j *job.Job, node *corev1.Node) {
	if nodestate.ControlPlane(node) && s.controlPlaneOut.Intersection(s.lasting).Len() > 0 {
		return
	}
	budgets := slices.DeleteFunc(slices.Clone(s.inOrder), func(b *budget) bool { return !b.binds(j, node) })
	for _, b := range budgets {
		ahead, own := b.lasting.Len()+b.reserved.Len(), b.owner.Name == j.Owner.Name
		if own {
			ahead += len(b.unwellBesides(node.Name))
		}
		if b.reaches(ahead) || ahead > 0 && b.owner.Pacing.Topology != nil {
			return
		}
	}
	for _, b := range budgets {
		b.reserved.Insert(node.Name)
		b.noteDomain(node.Name, node.Labels)
	}
}

// Overdrawn says whether other nodes have used up a budget since this one was admitted: by going down, by an agent's drain,
// by an urgent request, or by a change of labels or of a plan.
func Overdrawn(f *fleet.Fleet, j *job.Job, node *corev1.Node) fleet.Wait {
	return newTally(f).slotFor(j, node)
}
