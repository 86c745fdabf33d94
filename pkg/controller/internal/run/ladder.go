package run

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/admit"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// This file chooses a repair's next action, and keeps the count of those that were tried.

// actionIndex is that of the action that is under way, or else of the first that may come next.
func (r *round) actionIndex() int32 {
	if r.status.Attempt.Repair.Begun {
		return r.status.Repair.Tried - 1
	}
	return r.status.Repair.Tried
}

// action is empty, but for its type, if the policy no longer has it.
func (r *round) action() v1alpha1.RepairAction {
	kind := r.status.Attempt.Repair.Action
	if p := r.job().Policy; p != nil && p.Action(r.actionIndex()).Type == kind {
		return p.Action(r.actionIndex())
	}
	return v1alpha1.RepairAction{Type: kind}
}

// dueAction takes back a skip, if the node is Ready again.
func (r *round) dueAction() (int32, v1alpha1.RepairAction) {
	return r.job().NextAction(r.actionIndex()-r.status.Attempt.Repair.Skipped, nodestate.Ready(r.Node) && !nodestate.Windows(r.Node))
}

// followsAnother reports whether the attempt has had an action before the one that is due.
func (r *round) followsAnother() bool {
	repair := r.status.Attempt.Repair
	return len(repair.Actions) > 1 || len(repair.Actions) == 1 && !repair.Begun
}

// awaitGrounds lets a repair go further than its first action, or do without the kubelet, only for what has held long enough.
// A storm, the controller's own outage and a short loss of contact would otherwise cost a cured node its machine.
func awaitGrounds(r *round) verdict {
	finding, sick := r.Owner.Survey.Sick[r.Node.Name]
	sick = sick && plan.Shows(r.Node, finding.Fault)
	ready := nodestate.Condition(r.Node, corev1.NodeReady)
	named := slices.ContainsFunc(r.job().Policy.Shown(r.Node), func(c v1alpha1.SickCondition) bool { return c.Fault().Type == ready.Type })
	givenUpAt := ready.LastTransitionTime.Add(r.job().RebootTimeout())
	r.wakeAt(givenUpAt)
	switch downForLong := !givenUpAt.After(r.Now); {
	case ready.Status == corev1.ConditionTrue && (sick || !r.followsAnother()):
	case ready.Status == corev1.ConditionTrue:
		return wait(fleet.Notef(v1alpha1.ReasonAwaitingHealth, "%s The next action follows once a fault has held for its time, "+
			"and not too many nodes show one.", r.status.Attempt.Repair.Outcome))
	case sick && (finding.Type == ready.Type || ready.LastTransitionTime.Time.Before(r.status.Claim.CordonedAt.Time)):
	case downForLong && (sick || !named):
	default:
		return wait(fleet.Notef(v1alpha1.ReasonNodeNotReady,
			"The node has stopped being Ready. The repair goes on once it is back, or has been down for long enough."))
	}
	return carryOn
}

func nextAction(r *round) verdict {
	if v := awaitGrounds(r); v.stops() {
		return v
	}
	attempt := r.status.Attempt
	index, action := r.dueAction()
	if attempt.Repair.Skipped = index - r.status.Repair.Tried; attempt.Repair.Skipped > 0 {
		attempt.Repair.Outcome = "The node is not Ready, so the actions that need its kubelet were skipped."
	}
	r.status.Repair.Tried, attempt.Repair.Action = index, action.Type
	// Each action has its own pods, and its own reboot.
	r.status.Attempts++
	attempt.Step, attempt.Rebooted, attempt.BootID = nil, false, r.bootID()
	switch action.Type {
	case v1alpha1.RepairReboot:
		return moveTo(v1alpha1.PhaseRebooting)
	case v1alpha1.RepairTakeOut:
		return moveTo(v1alpha1.PhaseOutOfService)
	default:
		return moveTo(v1alpha1.PhaseApplying)
	}
}

// countAction goes into the write before the action can reach the node.
func (r *round) countAction() {
	repair := r.status.Attempt.Repair
	if repair == nil || repair.Begun {
		return
	}
	repair.Begun, repair.Actions = true, append(repair.Actions, repair.Action)
	r.status.Repair.Tried++
	r.status.Repair.TriedAt = fleet.Micro(r.Now)
	r.noteRemediation()
}

// uncountAction is for one that is now never begun.
func (r *round) uncountAction() {
	repair, record := r.status.Attempt.Repair, r.status.Repair
	if repair == nil || !repair.Begun {
		return
	}
	repair.Begun, repair.Actions = false, repair.Actions[:len(repair.Actions)-1]
	if record.Tried--; repair.Action == v1alpha1.RepairRemediate {
		retireRemediations(record, max(0, len(record.Remediations)-1))
	}
}

// reconsider is for an action that has yet to reach the node. The node or the policy may have changed since it was chosen.
func reconsider(r *round) verdict {
	if r.outdated() {
		return startOver
	}
	cured := r.followsAnother() && r.well()
	if v := awaitGrounds(r); v.stops() && !cured {
		// No fault holds for its time in a storm, which may go on for days.
		if objection := r.may(admit.WhileDraining); objection.Blocks() {
			return giveBack(objection)
		}
		return v
	}
	if index, action := r.dueAction(); index == r.actionIndex() && action.Type == r.status.Attempt.Repair.Action && !cured {
		return carryOn
	}
	r.forgetUnaskedReboot()
	r.forgetAction()
	if r.status.Attempt.Step = nil; cured {
		return r.repaired()
	}
	return nextAction(r)
}

// forgetAction is for one that was chosen, and is now never begun. Those that were skipped for it are due again.
func (r *round) forgetAction() {
	if repair := r.status.Attempt.Repair; repair != nil {
		r.uncountAction()
		r.status.Repair.Tried -= repair.Skipped
		repair.Skipped = 0
	}
}
