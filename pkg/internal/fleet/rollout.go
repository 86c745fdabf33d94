package fleet

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// State is a member's standing.
type State int

// The states.
const (
	Completed State = iota
	Active
	Waiting
	Failed
	// Dropped members are terminating or run Windows, and are not counted.
	Dropped
)

// Member is one node of an owner. It never changes: a later look makes another.
type Member struct {
	Name string
	// Node is nil if it is gone, and Upgrade if there is none yet.
	Node    *corev1.Node
	Upgrade *v1alpha1.NodeUpgrade
	// Need is judged afresh where no attempt is under way, since the record may lag behind.
	Need  plan.Need
	State State
	// Place is nil unless the member wants to prepare, or wants a slot.
	Place *Place
}

var noStatus v1alpha1.NodeUpgradeStatus

// Status returns the NodeUpgrade's, which is empty if there is none yet.
func (m *Member) Status() *v1alpha1.NodeUpgradeStatus {
	if m.Upgrade == nil {
		return &noStatus
	}
	return &m.Upgrade.Status
}

// Rollout is one owner's part of the fleet.
type Rollout struct {
	*job.Owner
	// Open has the members that are not Completed.
	Open     map[string]*Member
	Count    [Dropped + 1]int
	Canaries []Canary
	// Halt is set once too many nodes have failed, or a canary has.
	Halt Wait
	// NotApplied has the completed members that booted what they ran before, and Behind those that are below a version that no step installs.
	NotApplied, Behind sets.Set[string]
	// Unrecovered is a record whose evicted workloads are overdue. No other node goes meanwhile.
	Unrecovered *v1alpha1.NodeUpgrade
	// Invalid, if set, keeps the plan from starting anything.
	Invalid Wait

	fleet *Fleet
	// completed has only names, since nearly every member of nearly every plan is there.
	completed sets.Set[string]
	// unselected has the members that are so only for a claim or a failure.
	unselected sets.Set[string]
	// gaps has the members for which the catalog has no way.
	gaps  sets.Set[string]
	queue []*Member
	// stale has the nodes to judge again, and expiry rings when time alone makes one due.
	stale  sets.Set[string]
	expiry Alarm
}

// Size counts the members that a budget is a percentage of.
func (r *Rollout) Size() int { return len(r.Open) + len(r.completed) - r.Count[Dropped] }

// Selected counts the nodes that the owner selects.
func (r *Rollout) Selected() int { return len(r.Open) + len(r.completed) - len(r.unselected) }

// Has reports whether the node is a member.
func (r *Rollout) Has(nodeName string) bool {
	return r.Open[nodeName] != nil || r.completed.Has(nodeName)
}

// Halted reports whether failures keep the plan from starting anything.
func (r *Rollout) Halted() bool { return r.Halt.Blocks() }

// Done reports whether the plan has nothing left to do.
func (r *Rollout) Done() bool {
	return !r.Invalid.Blocks() && !r.Undecided && r.Count[Completed] == r.Size()
}

// Members lists them all, in no order. It judges the completed ones anew, so use Open where that will do.
func (r *Rollout) Members() []*Member {
	members := slices.AppendSeq(make([]*Member, 0, len(r.Open)+len(r.completed)), maps.Values(r.Open))
	for name := range r.completed {
		m, _ := r.judge(name)
		members = append(members, &m)
	}
	return members
}

// Returns yields when each of a plan's nodes came back, whoever had it out. A node can come more than once.
// Its own update may have made it a member no more.
func (r *Rollout) Returns() iter.Seq2[string, time.Time] {
	return func(yield func(string, time.Time) bool) {
		for _, upgrade := range r.fleet.returned {
			name := upgrade.Spec.NodeName
			if (upgrade.Spec.PlanName == r.Name || r.Has(name)) && !yield(name, ReturnedAt(&upgrade.Status, r.fleet.Now)) {
				return
			}
		}
	}
}

// Unrecorded lists the nodes whose NodeUpgrade is yet to be created, by name.
func (r *Rollout) Unrecorded() (names []string) {
	for name, m := range r.Open {
		// An earlier record of that name has to finish leaving first.
		if m.Upgrade == nil && r.fleet.Upgrades[plan.UpgradeName(r.Name, name)] == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Rollout returns the part of the owner of that name, or nil if there is none.
func (f *Fleet) Rollout(name string) *Rollout {
	r := f.rollouts[name]
	switch owner := f.Owner(name); {
	case owner == nil:
		return nil
	case r == nil:
		r = &Rollout{
			Owner: owner, fleet: f, Open: map[string]*Member{}, completed: sets.New[string](), gaps: sets.New[string](),
			NotApplied: sets.New[string](), Behind: sets.New[string](),
			unselected: sets.New[string](), stale: sets.KeySet(f.Nodes),
		}
		for _, upgrade := range f.Busy {
			r.stale.Insert(upgrade.Spec.NodeName)
		}
		f.rollouts[name] = r
	case len(r.stale) == 0:
		return r
	}
	r.refresh()
	return r
}

func (r *Rollout) refresh() {
	var left, joined []*Member
	for name := range r.stale {
		if old := r.Open[name]; old != nil {
			r.Count[old.State]--
			left = append(left, old)
		}
		m, isMember := r.judge(name)
		put(r.completed, name, sets.Empty{}, isMember && m.State == Completed)
		put(r.unselected, name, sets.Empty{}, isMember && m.State != Completed && (m.Node == nil || !r.Selects(m.Node)))
		put(r.gaps, name, sets.Empty{}, m.Need.Reason == v1alpha1.ReasonCatalogGap)
		completed := isMember && m.State == Completed && r.Plan != nil
		put(r.NotApplied, name, sets.Empty{}, completed && r.notApplied(&m))
		put(r.Behind, name, sets.Empty{}, completed && !r.Target.IsZero() && !r.Plan.Has(v1alpha1.TriggerRevision) &&
			r.VersionOf(m.Node).Below(r.Target))
		r.expiry.Set(r.fleet.Now, m.Need.Again)
		if delete(r.Open, name); isMember && m.State != Completed {
			r.Open[name] = new(m)
			r.Count[m.State]++
			joined = append(joined, r.Open[name])
		}
	}
	r.stale, r.Count[Completed] = sets.New[string](), len(r.completed)
	r.requeue(left, joined)
	busy := slices.Collect(maps.Values(r.fleet.Busy))
	r.Canaries, r.Halt, r.Invalid = CanariesOf(r.Owner, busy), Halt(r.Owner, busy, r.fleet.Node), r.validity()
	r.Unrecovered = unrecoveredAmong(r.Owner, busy)
}

func (r *Rollout) notApplied(m *Member) bool {
	return nodestate.Condition(m.Node, notice.ConditionUpgradePending).Reason == string(notice.ReasonUpgradeNotApplied) &&
		(r.Plan.Has(v1alpha1.TriggerUpgradePending) || m.Status().Reason == v1alpha1.ReasonUpgradeNotApplied)
}

func (r *Rollout) judge(name string) (m Member, isMember bool) {
	f := r.fleet
	m = Member{Name: name, Node: f.Nodes[name]}
	if upgrade := f.Upgrades[plan.UpgradeName(r.Name, name)]; upgrade != nil && r.Owns(upgrade) && !Deleted(upgrade, m.Node) {
		m.Upgrade = upgrade
	}
	status, selected := m.Status(), m.Node != nil && r.Selects(m.Node)
	failed := m.Upgrade != nil && FailureStands(r.Owner, m.Upgrade)
	if !selected && !failed && status.Claim == nil {
		return Member{}, false
	}
	if m.Node != nil && (status.Attempt == nil || status.Attempt.Revision != r.Revision || status.Phase == v1alpha1.PhaseFailed) {
		m.Need = r.Need(plan.Subject{Node: m.Node, Status: status, Now: f.Now})
	}
	switch {
	case failed:
		m.State = Failed
	case m.Node != nil && (nodestate.Terminating(m.Node) || nodestate.Windows(m.Node)) && !Committed(status) && r.Plan != nil:
		m.State = Dropped
	case Working(status):
		m.State = Active
	case m.Need.Settled && status.Phase == v1alpha1.PhaseCompleted && status.Claim == nil && status.NodeUID == m.Node.UID:
		m.State = Completed
	case selected:
		m.State, m.Place = Waiting, r.placeOf(m)
	default:
		m.State = Waiting
	}
	return m, true
}

func (r *Rollout) validity() Wait {
	if r.Plan == nil {
		return Wait{}
	}
	if len(r.Plan.Faults) > 0 {
		return Waitf(v1alpha1.ReasonInvalidPlan, "The plan is invalid: %v.", r.Plan.Faults.ToAggregate())
	}
	if cycle := r.Plan.Cycle(r.fleet.Plans); cycle != nil {
		return Waitf(v1alpha1.ReasonDependencyCycle, "spec.dependsOn forms a cycle, %s: remove one link.", strings.Join(cycle, " → "))
	}
	if len(r.gaps) > 0 {
		first := r.Open[slices.Min(r.gaps.UnsortedList())]
		return Wait{v1alpha1.ReasonCatalogGap, fmt.Sprintf("For node %s, %s", first.Name, first.Need.Message)}
	}
	return Wait{}
}
