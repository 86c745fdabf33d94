package fleet

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// This file says what keeps a plan off a node on which no other plan is at work: a hold, or another plan's better right.

// rebind keeps the index of the records that can do that.
func (f *Fleet) rebind(before, after *v1alpha1.NodeUpgrade) {
	if before != nil && binds(before) {
		rest := slices.DeleteFunc(f.binding[before.Spec.NodeName], func(other *v1alpha1.NodeUpgrade) bool { return other == before })
		put(f.binding, before.Spec.NodeName, rest, len(rest) > 0)
	}
	if after != nil && binds(after) {
		f.binding[after.Spec.NodeName] = append(f.binding[after.Spec.NodeName], after)
	}
}

func binds(upgrade *v1alpha1.NodeUpgrade) bool {
	return upgrade.Spec.Hold || upgrade.Status.Staged != nil || pastPreparing(&upgrade.Status) || uncleared(upgrade)
}

// pastPreparing holds for a run of a revision from its place in the queue until it ends.
func pastPreparing(status *v1alpha1.NodeUpgradeStatus) bool {
	return status.Attempt != nil && status.Attempt.Trigger == v1alpha1.TriggerRevision &&
		(status.Phase == v1alpha1.PhaseQueued || status.Phase == v1alpha1.PhaseDraining || Committed(status))
}

// Hold names the NodeUpgrade that holds the node, if any does.
func (f *Fleet) Hold(nodeName string) string { return HoldAmong(f.binding[nodeName]) }

// HoldAmong is Hold for one node's records.
func HoldAmong(upgrades []*v1alpha1.NodeUpgrade) (name string) {
	for _, upgrade := range upgrades {
		if holds(upgrade) {
			name = max(name, upgrade.Name)
		}
	}
	return name
}

// Rival is a plan to which another has to leave a node's reboot. The zero value is none.
type Rival struct {
	Plan  string
	Right Right
}

// Right is why a Rival goes first, from the weakest reason to the strongest.
type Right int

// The rights.
const (
	// Narrower: it has the same trigger, and selects fewer nodes, or as many and is older.
	Narrower Right = iota + 1
	// Prepared: it has prepared the node, and its run is unfinished.
	Prepared
	// Retrying: its update has failed on the node, and its retry is unfinished.
	Retrying
	// Suspect: it has put an update on the node that has failed, there or elsewhere.
	Suspect
	// FailedHere: the same work has failed on the node under it.
	FailedHere
)

// Wait words the rival for the node that waits.
func (r Rival) Wait() Wait {
	switch r.Right {
	case Narrower:
		return Waitf(v1alpha1.ReasonPlanConflict, "This is left to plan %s, which selects fewer nodes, or as many and is older.", r.Plan)
	case Prepared:
		return Waitf(v1alpha1.ReasonPlanConflict, "Plan %s has prepared this node, and the reboot is left to it.", r.Plan)
	case Retrying:
		return Waitf(v1alpha1.ReasonPlanConflict, "An update has failed on this node under plan %s, which has to finish its retry first.", r.Plan)
	case Suspect:
		return Waitf(v1alpha1.ReasonPlanConflict,
			"A reboot would start an update that has failed under plan %s: clear that plan's failures first.", r.Plan)
	case FailedHere:
		return Waitf(v1alpha1.ReasonPlanConflict,
			"The same work has failed on this node under plan %s: find out why, and then retry or delete that NodeUpgrade.", r.Plan)
	}
	return Wait{}
}

// Rival returns the plan with the best right to what the job would do to the node, if that is another.
func (f *Fleet) Rival(j *job.Job, node *corev1.Node) (rival Rival) {
	var own Right
	for _, upgrade := range f.binding[node.Name] {
		if upgrade.Status.NodeUID != node.UID || upgrade.DeletionTimestamp != nil {
			continue
		}
		var right Right
		name := upgrade.Spec.PlanName
		if failedAt(j, upgrade) {
			right = FailedHere
		} else if j.Has(job.Reboot) {
			if right = f.rightOf(upgrade, node); right == 0 {
				right, name = f.inheritedRight(upgrade, node)
			}
		}
		if name == j.Owner.Name {
			if j.Trigger == v1alpha1.TriggerRevision {
				own = max(own, right)
			}
		} else if right != 0 && (right > rival.Right || right == rival.Right && name < rival.Plan) {
			rival = Rival{name, right}
		}
	}
	// Two plans with the same right would wait for each other.
	if rival.Right >= Suspect || rival.Right > own {
		return rival
	}
	if narrowest := f.Narrowest(j.Trigger, node); narrowest != nil && narrowest.Name != j.Owner.Name {
		return Rival{narrowest.Name, Narrower}
	}
	return Rival{}
}

// failedAt reports whether another plan's record has a lasting failure of the job's own work. Below maxFailures that halts nothing.
func failedAt(j *job.Job, upgrade *v1alpha1.NodeUpgrade) bool {
	status := &upgrade.Status
	return uncleared(upgrade) && !j.Owner.Owns(upgrade) && lasting(status) && j.Owner.SameWork(status.Attempt) &&
		cmp.Or(status.Attempt.Trigger, v1alpha1.TriggerRevision) == j.Trigger
}

func (f *Fleet) rightOf(upgrade *v1alpha1.NodeUpgrade, node *corev1.Node) Right {
	status, owner := &upgrade.Status, f.Owner(upgrade.Spec.PlanName)
	staged := status.Staged != nil && status.Staged.BootID == node.Status.NodeInfo.BootID
	if staged && (uncleared(upgrade) || f.halted(upgrade.Spec.PlanName, status.Staged.Revision)) {
		return Suspect
	}
	if owner == nil || status.Attempt == nil || status.Attempt.Trigger != v1alpha1.TriggerRevision || !owner.Selects(node) {
		return 0
	}
	if staged && status.Staged.Failed {
		return Retrying
	}
	if j := owner.Job(v1alpha1.TriggerRevision, node.Name); j.Has(job.Reboot) && (staged || pastPreparing(status) && j.Has(job.Prepare)) {
		return Prepared
	}
	return 0
}

// inheritedRight is that of the plan which goes on, under a new name, with what a deleted one has staged.
func (f *Fleet) inheritedRight(upgrade *v1alpha1.NodeUpgrade, node *corev1.Node) (right Right, planName string) {
	staged := upgrade.Status.Staged
	if staged == nil || staged.BootID != node.Status.NodeInfo.BootID || f.Owner(upgrade.Spec.PlanName) != nil {
		return 0, ""
	}
	for _, p := range f.Plans {
		if p.Digest != staged.Revision || !p.Has(v1alpha1.TriggerRevision) || !p.Selects(node) {
			continue
		}
		heir := f.Rollout(p.Name)
		if heir.Halted() {
			return Suspect, p.Name
		}
		if m := heir.Open[node.Name]; m != nil && m.Status().CompletedAt == nil && heir.Job(v1alpha1.TriggerRevision, node.Name).Has(job.Reboot) {
			return Prepared, p.Name
		}
	}
	return 0, ""
}

// halted takes any failure for a halt where the plan, and its maxFailures, are gone.
func (f *Fleet) halted(planName, revision string) bool {
	if r := f.Rollout(planName); r != nil {
		return r.Halted() && (r.Revision == revision || r.Undecided)
	}
	for _, upgrade := range f.Busy {
		if upgrade.Spec.PlanName == planName && uncleared(upgrade) && upgrade.Status.Attempt.Revision == revision {
			return true
		}
	}
	return false
}

// Narrowest returns the one plan that acts on the node under a trigger that the node itself gives. It is nil for any other trigger.
func (f *Fleet) Narrowest(trigger v1alpha1.Trigger, node *corev1.Node) (narrowest *plan.Plan) {
	if trigger != v1alpha1.TriggerUpgradePending && trigger != v1alpha1.TriggerMaintenanceScheduled {
		return nil
	}
	for _, p := range f.Plans {
		if p.Has(trigger) && p.Selects(node) && (narrowest == nil || f.Rollout(p.Name).Selected() < f.Rollout(narrowest.Name).Selected()) {
			narrowest = p
		}
	}
	return narrowest
}
