package upgrade

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/nodecache"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// takeStock deals with whatever overrides the phase: a node or a plan that is gone, or going.
func (p *pass) takeStock(ctx context.Context) error {
	p.trackReboot()
	p.trackStepReboot()
	switch {
	case p.stored.DeletionTimestamp != nil:
		if p.status.Attempt != nil {
			p.rest(v1alpha1.PhasePending, fleet.Wait{Reason: v1alpha1.ReasonReturningToService, Message: "The plan no longer wants this node."})
		}
		return nil
	case p.plan == nil:
		return p.discard(ctx)
	case p.node == nil:
		return p.accountForLoss(ctx)
	case p.plan.Disowns(p.node):
		return p.letGo(ctx)
	}
	p.review()
	return nil
}

// discard deletes the NodeUpgrade. Its finalizer keeps it until the node is released.
func (p *pass) discard(ctx context.Context) error {
	p.ended, p.status = true, &p.stored.Status
	return client.IgnoreNotFound(p.Client.Delete(ctx, p.stored, client.Preconditions{UID: &p.stored.UID, ResourceVersion: &p.stored.ResourceVersion}))
}

// accountForLoss keeps a failure on record for a node that our work may have killed.
func (p *pass) accountForLoss(ctx context.Context) error {
	if p.status.Reason == v1alpha1.ReasonNodeVanished && !p.plan.RetryWanted(p.stored) {
		return nil
	}
	if claim := p.status.Claim; (claim == nil || !claim.Disrupted) && !p.failedLate() {
		return p.discard(ctx)
	}
	switch p.Departures.Of(p.status.NodeUID, p.now) {
	case nodecache.Awaited:
		p.ended = true
		p.alarm.Set(p.now, p.now.Add(nodecache.DeparturePatience/10))
	case nodecache.Orderly:
		return p.discard(ctx)
	case nodecache.Lost:
		if p.status.Attempt == nil {
			p.status.Attempt = &v1alpha1.Attempt{}
		}
		// An edit that was made before anyone knew of the loss does not forgive it.
		p.status.Attempt.Revision = p.plan.Digest
		p.fail(fleet.Waitf(v1alpha1.ReasonNodeVanished, "The Node was deleted while not Ready after its upgrade, which may have left it unbootable. Find out why before going on."))
		p.status.Claim = nil
	}
	return nil
}

// failedLate reports whether a failure from Applying on stands, even if the node has since returned to service.
func (p *pass) failedLate() bool {
	if p.status.Phase != v1alpha1.PhaseFailed || p.plan.RetryWanted(p.stored) {
		return false
	}
	step := p.status.Attempt.Step
	return step != nil && step.Name != v1alpha1.StepPrepare
}

// letGo drops a node that the plan no longer selects, once nothing is lost by that.
func (p *pass) letGo(ctx context.Context) error {
	claim := p.status.Claim
	halfDone := fleet.Working(p.status) && (claim != nil && claim.Disrupted || p.status.Attempt.Result != "")
	if halfDone || p.status.Phase == v1alpha1.PhaseFailed && claim != nil && !claim.KeptOut {
		p.dropIfTerminating()
		return nil
	}
	if returned := p.status.ReturnedAt; returned != nil && claim == nil {
		if end := returned.Add(p.plan.Spec.Pacing.Soak.Or(0)); end.After(p.now) {
			p.alarm.Set(p.now, end)
			return nil
		}
	}
	return p.discard(ctx)
}

// review starts, restarts or ends an attempt. It changes nothing but the status.
func (p *pass) review() {
	status := p.status
	if p.plan.Generation < status.ObservedPlanGeneration {
		return
	}
	reported := p.plan.VersionOf(p.node).String()
	moved := status.CurrentVersion != reported
	status.NodeUID, status.CurrentVersion = p.node.UID, reported

	switch attempt := status.Attempt; {
	case p.dropIfTerminating():
	case status.Phase == v1alpha1.PhaseFailed:
		if p.plan.RetryWanted(p.stored) {
			p.assess()
		}
	case attempt == nil:
		p.assess()
	case fleet.InLine(status) || status.Phase == v1alpha1.PhaseQueued && attempt.Result == "":
		noLongerPending := attempt.Trigger == v1alpha1.TriggerUpgradePending && nodestate.UpgradePending(p.node) == corev1.ConditionFalse
		if p.outdated() || noLongerPending || attempt.Version != "" && (moved || p.rerouted()) {
			p.assess()
		}
	}
	if status.Phase != v1alpha1.PhaseFailed {
		status.ObservedRetryNonce = p.stored.Spec.RetryNonce
	}
}

// outdated reports whether the plan has come to want something other than the attempt.
func (p *pass) outdated() bool {
	attempt := p.status.Attempt
	return attempt.Revision != p.plan.Digest || !p.plan.Has(attempt.Trigger) ||
		attempt.Trigger == v1alpha1.TriggerUpgradePending && p.plan.Rival(p.node, p.plans) != nil
}

// rerouted reports whether the catalog now leads another way than the attempt's.
func (p *pass) rerouted() bool {
	planned := p.status.PlannedPath
	ahead := planned[max(0, slices.Index(planned, p.status.Attempt.Version)):]
	return p.status.Attempt.Trigger == v1alpha1.TriggerRevision && p.plan.Reroutes(p.node, ahead)
}

func (p *pass) dropIfTerminating() bool {
	if !nodestate.Terminating(p.node) {
		return false
	}
	if claim := p.status.Claim; claim != nil {
		claim.Disrupted, claim.KeptOut = false, false
	}
	stands := p.status.Phase == v1alpha1.PhaseCompleted || p.status.Phase == v1alpha1.PhaseFailed && !p.plan.RetryWanted(p.stored)
	if !stands {
		p.assess()
	}
	return true
}

// assess ends any attempt, and begins a new one if the node is due.
func (p *pass) assess() {
	status := p.status
	need := p.plan.Need(p.node, status, p.plans, p.now)
	wait := fleet.Waitf(need.Reason, "%s", need.Message)
	if status.TargetVersion != p.plan.Target.String() {
		status.TargetVersion, status.PlannedPath = p.plan.Target.String(), nil
	}
	switch {
	case need.Due():
		p.begin(need)
	case !need.Settled:
		p.rest(v1alpha1.PhasePending, wait)
	case status.Phase != v1alpha1.PhaseCompleted || need.Reason == v1alpha1.ReasonAlreadyAtVersion:
		p.rest(v1alpha1.PhaseCompleted, wait)
	}
	p.alarm.Set(p.now, p.plan.RepeatAt(status))
}

func (p *pass) begin(need plan.Need) {
	phase := v1alpha1.PhaseQueued
	if p.plan.Step(need.Trigger, v1alpha1.StepPrepare) != nil {
		phase = v1alpha1.PhasePending
	}
	p.rest(phase, fleet.Waitf(v1alpha1.ReasonDue, "The node is due under the trigger %s.", need.Trigger))
	status := p.status
	status.Attempts++
	status.ObservedPlanRetryNonce = p.plan.Spec.RetryNonce
	status.Attempt = &v1alpha1.Attempt{
		Trigger: need.Trigger, Revision: p.plan.Digest, Version: need.Hop().String(), WaitingSince: *fleet.Micro(need.Since),
	}
	status.PlannedPath = nil
	for _, hop := range need.Path {
		status.PlannedPath = append(status.PlannedPath, hop.String())
	}
}

// rest ends the attempt. A claim stays until release has put the node back.
func (p *pass) rest(phase v1alpha1.Phase, why fleet.Wait) {
	p.forgetUnaskedReboot()
	p.status.Attempt, p.status.Phase = nil, phase
	p.say(why)
}

func (p *pass) say(wait fleet.Wait) { p.status.Reason, p.status.Message = wait.Reason, wait.Message }

// enter moves on, and ends the previous phase's waits.
func (p *pass) enter(phase v1alpha1.Phase, why fleet.Wait) {
	p.status.Phase, p.status.Attempt.Deadline, p.status.Attempt.Nonce = phase, nil, ""
	p.say(why)
}

func (p *pass) fail(why fleet.Wait) {
	p.forgetUnaskedReboot()
	p.enter(v1alpha1.PhaseFailed, why)
	status := p.status
	status.Message += plan.RetryLeadIn + plan.RetryCommand(p.stored)
	status.ObservedRetryNonce, status.ObservedPlanRetryNonce = p.stored.Spec.RetryNonce, p.plan.Spec.RetryNonce
	status.Attempt.Admitted, status.Attempt.Result = false, ""
	if claim := status.Claim; claim != nil && claim.CordonedAt != nil && p.plan.Spec.OnFailure.KeepCordoned {
		claim.KeptOut = true
	}
}

// requeue gives the slot back, and keeps the node's place.
func (p *pass) requeue(why fleet.Wait) {
	p.enter(v1alpha1.PhaseQueued, why)
	p.status.Attempt.Admitted = false
}

// standAside gives the slot back, and goes to the end of the queue for a while.
func (p *pass) standAside(ctx context.Context, why fleet.Wait) error {
	if p.stored.Spec.GoNow {
		// It would take the slot straight back.
		p.stored.Spec.GoNow = false
		if err := p.Client.Update(ctx, p.stored); err != nil {
			return err
		}
	}
	until := p.now.Add(p.plan.Spec.Drain.RetryAfter.Or(plan.DefaultDrainRetryAfter))
	p.requeue(fleet.Waitf(why.Reason, "%s The node stands aside until %s.", why.Message, until.UTC().Format(time.RFC3339)))
	p.status.Attempt.NotBefore, p.status.Attempt.WaitingSince = fleet.Micro(until), *fleet.Micro(p.now)
	return nil
}

// succeed leaves only the return to service, after which the node is Completed.
func (p *pass) succeed(result v1alpha1.Reason) {
	p.enter(p.status.Phase, fleet.Wait{Reason: v1alpha1.ReasonReturningToService, Message: "The work is done, and the node is being released."})
	p.status.Attempt.Result = result
}

// expired starts the current wait's clock if need be, and reports whether it has run out.
func (p *pass) expired(limit time.Duration) bool {
	attempt := p.status.Attempt
	if attempt.Deadline == nil {
		attempt.Deadline = fleet.Micro(p.now.Add(limit))
	}
	p.alarm.Set(p.now, attempt.Deadline.Time)
	return !p.now.Before(attempt.Deadline.Time)
}
