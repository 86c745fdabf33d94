package run

import (
	"fmt"
	"slices"
	"time"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/remediation"
	"github.com/node-herald/node-herald/pkg/internal/admit"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// This file has the actions that another program carries out. Each is launched as a step is, with an object or a condition for its pod.

func delegates(action v1alpha1.RepairActionType) bool {
	return action == v1alpha1.RepairRemediate || action == v1alpha1.RepairReplace
}

func (r *round) delegating() bool { return r.inAction() && delegates(r.status.Attempt.Repair.Action) }

// replacing reports whether the node may have been asked to go, and so must have none of our protections.
func (r *round) replacing() bool {
	return r.inAction() && r.status.Attempt.Repair.Action == v1alpha1.RepairReplace && r.status.Attempt.Repair.Begun
}

// admitsRemediators reports whether our mark has to stay off that keeps them from the node.
func (r *round) admitsRemediators() bool {
	return r.delegating() || r.status.Repair != nil && len(r.status.Repair.Remediations) > 0
}

func (r *round) delegationTimeout() time.Duration {
	action := r.action()
	if action.Type == v1alpha1.RepairReplace {
		return action.Timeout.Or(plan.DefaultReplaceTimeout)
	}
	return action.Timeout.Or(plan.DefaultRemediateTimeout)
}

// noteRemediation records the object before it exists. The contract names it after the Node, which a second of its kind cannot be.
func (r *round) noteRemediation() {
	template, record := r.action().Template, r.status.Repair
	if template == nil {
		return
	}
	object := remediation.For(template, r.Node.Name)
	if slices.Contains(record.Remediations, object) {
		object.Name = fmt.Sprint(object.Name, "-", r.status.Attempts)
	}
	record.Remediations = append(record.Remediations, object)
}

// CurrentRemediation returns that of the action Remediate, once it is counted.
func (o *Observed) CurrentRemediation() v1alpha1.Remediation {
	all := o.Upgrade.Status.Repair.Remediations
	return all[len(all)-1]
}

func (r *round) remediating() bool {
	stored := r.Upgrade.Status
	return r.inAction() && stored.Attempt.Repair.Action == v1alpha1.RepairRemediate && stored.Attempt.Repair.Begun &&
		len(stored.Repair.Remediations) > 0
}

// trackDelegation records that the action has reached the other program, and so is never begun again.
func (r *round) trackDelegation() {
	current := r.status.Attempt.Step
	switch {
	case r.remediating():
		r.need(Remediation)
		current.Created = current.Created || r.Remediation.Exists
	case r.replacing() && !current.Created:
		r.need(LiveNode)
		current.Created = nodestate.ReplacementRequested(r.Node)
	}
}

func startDelegation(r *round) verdict {
	repair := r.status.Attempt.Repair
	switch template := r.action().Template; {
	case repair.Action == v1alpha1.RepairReplace:
		message := fmt.Sprintf("RepairPolicy %s wants the machine replaced, because of %s.", repair.Policy, repair.Fault)
		return r.do(PatchConditions{remediation.WithRequest(r.Node, message, r.Now)})
	case !r.remediating() || remediation.For(template, r.CurrentRemediation().Name) != r.CurrentRemediation():
		// The policy has been given another template since the action was counted.
		r.uncountAction()
		return keepWaiting
	default:
		return r.do(CreateRemediation{template})
	}
}

func followDelegation(r *round) verdict {
	attempt := r.status.Attempt
	timeIsUp, until := r.timeIsUp(r.delegationTimeout()), fleet.Moment(attempt.Deadline.Time)
	if attempt.Repair.Action == v1alpha1.RepairReplace {
		return followReplacement(r, timeIsUp, until)
	}
	object, state := r.CurrentRemediation(), r.Remediation
	name := fmt.Sprintf("%s %s/%s", object.Kind, object.Namespace, object.Name)
	r.poll(r.delegationTimeout() - attempt.Deadline.Sub(r.Now))
	switch {
	case r.well() && !state.Processing:
		attempt.Step.Succeeded = true
		return moveTo(v1alpha1.PhaseVerifying)
	case state.Failed:
		return fail(fleet.Notef(v1alpha1.ReasonRemediating, "%s has failed, with the message %q.", name, state.Message))
	case timeIsUp && state.Exists && !state.TimedOut:
		return r.do(TimeOutRemediation{})
	case timeIsUp:
		return fail(fleet.Notef(v1alpha1.ReasonRemediating, "The node was not well within the timeout of %s.", name))
	case !state.Exists:
		return wait(fleet.Notef(v1alpha1.ReasonRemediating, "%s has been deleted. The node has until %s to be well.", name, until))
	}
	return wait(fleet.Notef(v1alpha1.ReasonRemediating, "%s has until %s to make the node well.", name, until))
}

// followReplacement lets a person call it off for as long as nobody has begun to remove the node.
func followReplacement(r *round, timeIsUp bool, until string) verdict {
	// The cache has no finalizers.
	r.need(LiveNode)
	held := fleet.HoldAmong(append(slices.Clone(r.Siblings), r.Upgrade)) != ""
	switch {
	case timeIsUp:
		return fail(fleet.Notef(v1alpha1.ReasonReplacing, "Nothing replaced the node in time: check that a MachineHealthCheck selects it."))
	case nodestate.Leaving(r.Node) || nodestate.Terminating(r.Node):
	case held || r.outdated():
		r.forgetAction()
		r.status.Repair.EndedAt = fleet.Micro(r.Now)
		return end(v1alpha1.PhaseCompleted, fleet.Notef(v1alpha1.ReasonNothingToDo,
			"The replacement was called off: the node is held, requested or well, or its policy has changed."))
	case remediation.ReplacedOnDeletion(r.Node):
		if objection := r.may(admit.BeforeDisruption); objection.Blocks() {
			r.wakeAt(r.Now.Add(slowestPoll))
			return wait(objection.Note())
		}
		r.needFaults()
		r.need(LiveUpgrade | LiveOwner)
		return r.do(DeleteNode{})
	}
	return wait(fleet.Notef(v1alpha1.ReasonReplacing, "The Node has the condition ReplacementRequested, and has until %s to go.", until))
}

// awaitsRemediator is for a Node that is gone. A remediator that deleted it needs its object until the machine is replaced.
func (r *round) awaitsRemediator() bool {
	if !r.remediating() {
		return false
	}
	r.trackDelegation()
	r.wakeAt(r.Now.Add(slowestPoll))
	return r.Remediation.DeletesNode && !r.Remediation.Succeeded && !r.Remediation.Failed && !r.timeIsUp(r.delegationTimeout())
}

// withdrawReplacement comes before the node's return, or a health check could delete a machine that is in service.
func withdrawReplacement(r *round) verdict {
	if !r.repairs() || r.Node == nil || r.replacing() || !nodestate.ReplacementRequested(r.Node) ||
		nodestate.Condition(r.Node, v1alpha1.ConditionReplacementRequested).Reason != string(v1alpha1.ReasonReplacing) {
		return carryOn
	}
	r.need(LiveUpgrade | LiveNode)
	return r.do(PatchConditions{remediation.WithRequest(r.Node, "", r.Now)})
}
