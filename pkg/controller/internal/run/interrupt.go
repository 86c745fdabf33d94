package run

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/semver"
)

// interrupt deals with what others have done to the owner, the Node and the NodeUpgrade, whatever the stage. The first verdict counts.
func interrupt(r *round) verdict {
	// A cache that lacks an object, or has an older plan than the record has seen, is not believed.
	underWay := r.status.Attempt != nil && r.status.Phase != v1alpha1.PhaseFailed
	if r.Owner.Gone && underWay || r.Owner.Generation < r.status.ObservedPlanGeneration {
		r.need(LiveOwner)
	}
	if r.Node == nil {
		r.need(LiveNode)
	}
	r.trackPlan()
	r.trackReboot()
	r.trackStepReboot()
	r.trackCordon()
	r.trackAcceptedLoss()
	if r.repairs() {
		return interruptRepair(r)
	}
	return r.first(
		upgradeDeleted, registeredAgain, nodeDeleted,
		watchObstacle, trackNode, rolledBack, watchCanary, unselected, retried, terminating, inherit, idle, outdated, drainAgain,
	)
}

func upgradeDeleted(r *round) verdict {
	switch {
	case !fleet.Deleted(r.Upgrade, r.Node):
		return carryOn
	case r.status.Attempt == nil:
		return keepWaiting
	}
	return end(v1alpha1.PhasePending,
		fleet.Note{Reason: v1alpha1.ReasonReturningToService, Message: "The NodeUpgrade is being deleted."})
}

// nodeDeleted keeps a failure on record for a node that our work may have killed. How the Node
// looked at the end does not matter: a dead one is Ready for most of a minute.
func nodeDeleted(r *round) verdict {
	if r.Node != nil {
		return carryOn
	}
	status, attempt, claim := r.status, r.status.Attempt, r.status.Claim
	unproven := fleet.Committed(status) || claim != nil && claim.Disrupted && (attempt == nil || attempt.Result == "")
	switch lasts := fleet.FailureLasts(r.Owner, r.Upgrade); {
	case r.outlivesNode():
		r.need(LiveOwner)
		return keepWaiting
	case attempt != nil && attempt.TerminatingSince != nil, !unproven && !lasts:
		return r.goWithNode()
	case lasts && attempt.NodeDeleted:
		return keepWaiting
	}
	why := fleet.Notef(v1alpha1.ReasonNodeVanished,
		"The Node was deleted before its upgrade could be checked. The upgrade may have left it unbootable: find out before going on.")
	if status.Phase == v1alpha1.PhaseFailed && status.Reason != why.Reason {
		why = fleet.Notef(why.Reason, "The Node was deleted after it had failed as %s: %s",
			status.Reason, plan.WithoutRetryCommand(status.Message))
	}
	status.Attempt = cmp.Or(attempt, &v1alpha1.Attempt{})
	// An edit that was made before anyone knew of the loss does not forgive it. Nor does the answer of a channel that is yet to be read.
	if status.Attempt.NodeDeleted = true; !r.Owner.Undecided {
		status.Attempt.Revision = r.Owner.Revision
	}
	if claim != nil {
		claim.Disrupted = false
	}
	return failLastingly(why)
}

// trackNode records what the node reports.
func trackNode(r *round) verdict {
	r.trackTerminating()
	r.trackAgentDrain()
	r.trackLabels()
	status := r.status
	if status.NodeUID = r.Node.UID; !r.Owner.Disowns(r.Node) {
		status.CurrentVersion = r.Owner.VersionOf(r.Node).String()
	}
	if status.Phase != v1alpha1.PhaseFailed {
		status.ObservedRetryNonce = r.Upgrade.Spec.RetryNonce
	}
	r.forgetPastWindows()
	r.noteLateReturn()
	// A record that was stored without conditions gets them here.
	fleet.SetReady(status, r.Now)
	return carryOn
}

// rolledBack fails a node that no longer reports a version to which the plan had brought it.
func rolledBack(r *round) verdict {
	status, target := r.status, r.Owner.Target
	var reached string
	switch attempt := status.Attempt; {
	case target.IsZero() || status.Phase == v1alpha1.PhaseFailed || fleet.Committed(status):
	case status.CurrentVersion == "" || r.Owner.Disowns(r.Node):
	case status.CompletedRevision == r.Owner.Revision:
		reached = target.String()
	case attempt == nil:
		// A plan with no steps completes no revision, but has seen its version after a reboot.
		if !r.Owner.Plan.Has(v1alpha1.TriggerRevision) && status.ReturnedAt != nil && status.TargetVersion == target.String() &&
			!semver.Find(r.Upgrade.Status.CurrentVersion).Below(target) {
			reached = target.String()
		}
	case attempt.Revision == r.Owner.Revision:
		if hop := slices.Index(status.PlannedPath, attempt.Version); hop > 0 {
			reached = status.PlannedPath[hop-1]
		}
	}
	if r.reports(reached) {
		return carryOn
	}
	return r.failRolledBack(reached)
}

func (r *round) failRolledBack(lost string) verdict {
	r.status.CompletedRevision = ""
	return r.failAfterRun(fleet.Notef(v1alpha1.ReasonRolledBack,
		"The node was upgraded to %s, and now reports %s: find out why it went back.", lost, r.Owner.VersionOf(r.Node)))
}

func retried(r *round) verdict {
	switch {
	case r.status.Phase != v1alpha1.PhaseFailed:
		return carryOn
	case r.Owner.RetryWanted(r.Upgrade):
		return startOver
	}
	return keepWaiting
}

func idle(r *round) verdict {
	if r.status.Attempt != nil {
		return carryOn
	}
	// Whatever follows from a place in the queue is checked again.
	if was := &r.Upgrade.Status; was.Claim == nil && len(r.status.TriedEvents) == len(was.TriedEvents) &&
		equality.Semantic.DeepEqual(r.status.Canary, was.Canary) {
		r.grounds = 0
	}
	return startOver
}

// outdated is for an attempt that has yet to touch the node. The later stages decide for themselves.
func outdated(r *round) verdict {
	status, attempt, j := r.status, r.status.Attempt, r.job()
	if !fleet.InLine(status) && (status.Phase != v1alpha1.PhaseQueued || attempt.Result != "") {
		return carryOn
	}
	noLongerPending := attempt.Trigger == v1alpha1.TriggerUpgradePending && nodestate.UpgradePending(r.Node) == corev1.ConditionFalse
	moved := attempt.Version != "" && status.CurrentVersion != r.Upgrade.Status.CurrentVersion
	if r.outdated() || j.EventChanged(r.subject()) || noLongerPending || moved || j.Rerouted(r.subject()) ||
		j.Obeys(job.PlanTerms) && nodestate.Windows(r.Node) {
		return startOver
	}
	return carryOn
}
