package run

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/admit"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/step"
)

// This file has the phases of a repair. A repair never fails: an action that does is followed by another.

// shortestSettle is the least time that a detector gets to take a fault back after an action.
const shortestSettle = 15 * time.Second

var repairStages = map[v1alpha1.Phase]stage{
	v1alpha1.PhaseQueued:       {nil, queued},
	v1alpha1.PhaseDraining:     {beginDraining, drainingForRepair},
	v1alpha1.PhaseApplying:     {beginAction, acting},
	v1alpha1.PhaseRebooting:    {beginRebooting, acting},
	v1alpha1.PhaseVerifying:    {beginSettling, settling},
	v1alpha1.PhaseOutOfService: {beginNeedingPerson, needingPerson},
}

func (r *round) repairs() bool { return r.Upgrade.Spec.PlanName == v1alpha1.RepairsPlanName }

// needFaults comes before a repair's cordon and each of its actions. A watch that is late would hide a storm.
func (r *round) needFaults() {
	if r.repairs() {
		r.need(Faults)
	}
}

// inAction reports whether an action has been chosen, and is not over.
func (r *round) inAction() bool {
	return r.repairs() && fleet.Committed(r.status) && r.status.Phase != v1alpha1.PhaseVerifying
}

func interruptRepair(r *round) verdict {
	return r.first(upgradeDeleted, putBack, repairedNodeDeleted, trackNode, sickAgain, idle, outdated)
}

// repairedNodeDeleted takes a Node that goes after it was handed over for a success.
// One that our own action may have killed keeps its slot.
func repairedNodeDeleted(r *round) verdict {
	attempt := r.status.Attempt
	switch {
	case r.Node != nil:
		return carryOn
	case attempt == nil && r.Successor != nil && r.Owner.Selects(r.Successor) && fleet.Back(r.status.Claim) &&
		(r.status.Repair == nil || len(r.status.Repair.Remediations) == 0):
		// The claim only waits for workloads, which may in turn be waiting for this sick Node of the same name.
		r.status.NodeUID, r.status.Repair = r.Successor.UID, remediationsOnly(r.status.Repair)
		return keepWaiting
	case attempt == nil:
		return r.goWithNode()
	case r.inAction() && r.awaitsRemediator():
		return keepWaiting
	case slices.ContainsFunc(attempt.Repair.Actions, delegates) && !r.awaitsServer():
		return end(v1alpha1.PhaseCompleted, fleet.Notef(v1alpha1.ReasonSucceeded, "The Node has been deleted, to be replaced."))
	case slices.ContainsFunc(attempt.Repair.Actions, delegates):
		return wait(fleet.Notef(v1alpha1.ReasonReplacing, "The Node has been deleted, and keeps its slot until a control-plane node has joined."))
	case r.Successor != nil && nodestate.Ready(r.Successor):
	case attempt.NodeDeleted:
		return keepWaiting
	case fleet.Committed(r.status) && !r.untouched() && attempt.TerminatingSince == nil:
		attempt.NodeDeleted = true
		attempt.Repair.Outcome = "Its Node was deleted before it was back from the action " + string(attempt.Repair.Action) + "."
		return moveTo(v1alpha1.PhaseOutOfService)
	}
	return end(v1alpha1.PhaseCompleted, fleet.Notef(v1alpha1.ReasonNothingToDo, "The Node has been deleted."))
}

// awaitsServer keeps the next control-plane node from going out while the cluster is one short, for as long as a replacement may take.
func (r *round) awaitsServer() bool {
	claim := r.status.Claim
	if !fleet.Committed(r.status) || claim == nil || !claim.ControlPlane {
		return false
	}
	end := r.status.Repair.TriedAt.Add(plan.DefaultReplaceTimeout)
	r.need(Nodes)
	r.wakeAt(r.Now.Add(slowestPoll))
	return end.After(r.Now) && !slices.ContainsFunc(r.Nodes, func(node *corev1.Node) bool {
		return nodestate.ControlPlane(node) && nodestate.Ready(node) && node.CreationTimestamp.After(claim.CordonedAt.Time)
	})
}

// putBack comes before the record takes note of a retry.
func putBack(r *round) verdict {
	if r.status.Phase != v1alpha1.PhaseOutOfService || r.Upgrade.Spec.RetryNonce == r.status.ObservedRetryNonce {
		return carryOn
	}
	r.status.ObservedRetryNonce, r.status.Repair.Tried = r.Upgrade.Spec.RetryNonce, 0
	r.status.Repair.EndedAt = fleet.Micro(r.Now)
	return end(v1alpha1.PhaseCompleted, fleet.Notef(v1alpha1.ReasonPutBack, "A person has put the node back."))
}

// sickAgain does not let a return that is slow hold the next repair up.
func sickAgain(r *round) verdict {
	if attempt := r.status.Attempt; attempt == nil || attempt.Result == "" {
		return carryOn
	}
	need := r.Owner.Need(r.subject())
	if r.wakeAt(need.Again); need.Due() {
		return complete(r)
	}
	return carryOn
}

// beginRepair starts the count again if the last action has held for long enough.
func (r *round) beginRepair() {
	finding, record := r.Owner.Survey.Sick[r.Node.Name], cmp.Or(r.status.Repair, &v1alpha1.RepairRecord{})
	recurrence := r.Owner.Survey.Policy(finding.Policy).Spec.Recurrence.Or(plan.DefaultRecurrence)
	if record.TriedAt != nil && finding.SickAt.Add(-finding.For).Sub(record.TriedAt.Time) >= recurrence {
		record.Tried = 0
	}
	r.status.Repair, r.status.Attempt.Repair, r.lastJob = record, &v1alpha1.RepairAttempt{Policy: finding.Policy, Fault: finding.Fault}, nil
}

func drainingForRepair(r *round) verdict {
	if r.outdated() {
		return startOver
	}
	if r.status.Claim.CordonedAt == nil {
		r.status.Attempt.Repair.Undrained = false
		return cordonNode(r)
	}
	if objection := r.may(admit.WhileDraining); objection.Blocks() {
		return giveBack(objection)
	}
	if r.skipsDrain() {
		return nextAction(r)
	}
	return r.first(awaitFinishingPods, awaitDelay, drainNode, nextAction)
}

// skipsDrain reports whether a repair goes on with pods on the node. Those of a node that is not Ready cannot be evicted.
func (r *round) skipsDrain() bool {
	repair := r.status.Attempt.Repair
	return repair != nil && (repair.Undrained || !nodestate.Ready(r.Node))
}

func beginAction(r *round, from v1alpha1.Phase) {
	r.status.Claim.Disrupted = true
	r.beginStep(v1alpha1.StepRepair, 1)
	if r.setDrained(from == v1alpha1.PhaseDraining); r.delegating() {
		r.say(fleet.Notef(v1alpha1.ReasonAdmitted, "The action %s is about to begin.", r.status.Attempt.Repair.Action))
	}
}

func acting(r *round) verdict {
	attempt := r.status.Attempt
	if r.trackDelegation(); r.untouched() {
		if v := reconsider(r); v.stops() {
			return v
		}
	}
	switch {
	case r.status.Phase == v1alpha1.PhaseRebooting:
		return rebooting(r)
	case attempt.Step.Succeeded:
		return moveTo(v1alpha1.PhaseVerifying)
	case r.delegating() && !r.awaitsPod():
		return followDelegation(r)
	}
	return r.runStep(v1alpha1.StepRepair)
}

// endAction stands in for a stage's failure.
func (r *round) endAction(why fleet.Note) verdict {
	attempt := r.status.Attempt
	r.countAction()
	if r.forgetUnaskedReboot(); step.OutcomeOf(r.currentPod()).State == step.Failed {
		r.status.Claim.Reboot = nil
	}
	attempt.Repair.Outcome = plan.WithoutOutput(why.Message)
	// A step may have done its work by restarting the kubelet, or the node.
	if why.Reason == v1alpha1.ReasonUnexpectedReboot || why.Reason == v1alpha1.ReasonStepInterrupted {
		attempt.Step.Succeeded = true
	}
	return moveTo(v1alpha1.PhaseVerifying)
}

func beginSettling(r *round, _ v1alpha1.Phase) {
	attempt := r.status.Attempt
	r.countAction()
	attempt.Repair.Begun, attempt.Repair.Skipped, r.status.Repair.TriedAt = false, 0, fleet.Micro(r.Now)
	if attempt.Step == nil || attempt.Step.Succeeded {
		attempt.Repair.Outcome = "The action " + string(attempt.Repair.Action) + " is done."
	} else {
		attempt.Deadline, attempt.Step = fleet.Micro(r.Now), nil
	}
	r.say(fleet.Note{Reason: v1alpha1.ReasonAwaitingHealth, Message: attempt.Repair.Outcome})
}

// cured reports whether the node is Ready, and shows none of the policy's faults, or without a policy not the one that it had.
func (r *round) cured() bool {
	if p := r.job().Policy; p != nil {
		return nodestate.Ready(r.Node) && len(p.Shown(r.Node)) == 0
	}
	return nodestate.Ready(r.Node) && !plan.Shows(r.Node, r.status.Attempt.Repair.Fault)
}

func (r *round) well() bool { return r.cured() && !nodestate.NetworkDown(r.Node) }

func (r *round) repaired() verdict {
	r.status.Repair.EndedAt = fleet.Micro(r.Now)
	return verdict{kind: moves, move: job.Move{To: v1alpha1.PhaseCompleted, Result: v1alpha1.ReasonSucceeded}}
}

// settling gives the fault as long to clear as it had to hold.
func settling(r *round) verdict {
	attempt, p := r.status.Attempt, r.job().Policy
	if r.well() {
		return r.repaired()
	}
	// The detector is one of the node's own pods, and says nothing new before it runs again.
	if age := r.Now.Sub(r.status.PhaseStartedAt.Time); attempt.Deadline == nil && age < r.job().RebootTimeout() {
		if unwell := r.unwellNode(); unwell.Blocks() {
			r.poll(age)
			return wait(fleet.Notef(v1alpha1.ReasonAwaitingHealth, "%s %s", attempt.Repair.Outcome, unwell.Message))
		}
	}
	settle := shortestSettle
	if p != nil {
		for _, condition := range p.Shown(r.Node) {
			settle = max(settle, condition.For.Or(plan.DefaultSickAfter))
		}
	}
	switch {
	case !r.timeIsUp(settle):
		return wait(fleet.Notef(v1alpha1.ReasonAwaitingHealth, "%s The node has until %s to be well.",
			attempt.Repair.Outcome, fleet.Moment(attempt.Deadline.Time)))
	case r.outdated(), r.stormLasts():
		return startOver
	case r.cured():
		// No policy has asked for more, and pods could not run on it.
		attempt.Repair.Action, attempt.Repair.Outcome = v1alpha1.RepairTakeOut, "That has cleared, but NetworkUnavailable is True."
		return moveTo(v1alpha1.PhaseOutOfService)
	}
	return nextAction(r)
}

// stormLasts bounds the wait for the next action in a storm, which may go on for days while the node holds a slot.
func (r *round) stormLasts() bool {
	end := r.status.Attempt.Deadline.Add(r.job().RebootTimeout())
	r.wakeAt(end)
	return r.Owner.Survey.StormOver(r.Node) != nil && !end.After(r.Now) && !r.cured()
}

func beginNeedingPerson(r *round, _ v1alpha1.Phase) {
	repair := r.status.Attempt.Repair
	r.countAction()
	why := fleet.Notef(v1alpha1.ReasonNeedsPerson, "RepairPolicy %s keeps the node out for a person, because of %s. %s "+
		"Once it is well: kubectl herald put-back %s", repair.Policy, repair.Fault,
		cmp.Or(repair.Outcome, "Nothing else was tried."), r.Upgrade.Spec.NodeName)
	r.say(why)
	r.awaitReturn(why.Message, r.Now)
}

// needingPerson drains a node that comes back up, or that somebody has uncordoned.
func needingPerson(r *round) verdict {
	const deleted = "Its NodeUpgrade has been deleted, so the node returns to service as soon as it is Ready. "
	if r.Upgrade.DeletionTimestamp != nil && !strings.HasPrefix(r.status.Message, deleted) {
		r.say(fleet.Notef(v1alpha1.ReasonNeedsPerson, "%s%s", deleted, r.status.Message))
		r.status.Claim.ReleaseWaitsFor = r.status.Message
	}
	switch {
	case !nodestate.Ready(r.Node):
		r.setDrained(false)
	case r.status.Attempt.DrainedAt == nil:
		r.poll(r.Now.Sub(r.status.PhaseStartedAt.Time))
		r.setDrained(!r.evictPods().wait().Blocks())
	}
	return keepWaiting
}
