package upgrade

import (
	"context"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/step"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

func (p *pass) hasRebooted() bool {
	return p.status.Attempt.Rebooted || p.bootID() != p.status.Attempt.BootID
}

// enterRebooting asks for no reboot of a node that has had one since it was cordoned.
func (p *pass) enterRebooting() {
	attempt, claim := p.status.Attempt, p.status.Claim
	p.enter(v1alpha1.PhaseRebooting, fleet.Wait{Reason: v1alpha1.ReasonAwaitingReboot, Message: "The node has rebooted."})
	claim.Disrupted = true
	if attempt.Rebooted = p.hasRebooted(); !attempt.Rebooted {
		p.beginStep(v1alpha1.StepReboot, 1)
		claim.Reboot = &v1alpha1.ExpectedReboot{BootID: attempt.BootID, Until: *attempt.Deadline}
	}
}

func (p *pass) rebooting(ctx context.Context) error {
	attempt := p.status.Attempt
	expired := p.expired(p.rebootTimeout())
	if p.hasRebooted() {
		attempt.Rebooted, p.status.Claim.Reboot = true, nil
		if attempt.Step != nil {
			attempt.Step.Succeeded = true
		}
		switch {
		case nodestate.Ready(p.node):
			p.enterVerifying()
		case expired:
			p.fail(fleet.Waitf(v1alpha1.ReasonRebootTimeout, "The node rebooted, but was not Ready within reboot.timeout: look at its kubelet."))
		default:
			p.say(fleet.Wait{Reason: v1alpha1.ReasonAwaitingReboot, Message: "The node has rebooted, and is not Ready yet."})
		}
		return nil
	}

	pod := p.currentPod()
	if pod == nil && !attempt.Step.Created {
		if expired {
			p.fail(fleet.Waitf(v1alpha1.ReasonRebootTimeout, "The reboot could not be asked for within reboot.timeout. %s", p.status.Message))
			return nil
		}
		// syncMarks has just made sure of the cordon, but pods may have come since the drain.
		if remaining := p.drainOnce(ctx); remaining.Blocks() {
			p.say(remaining)
			return nil
		}
		return p.create(ctx, p.Pods.RebootPod(p.plan, p.record(), p.now, attempt.Deadline.Sub(p.now)))
	}
	attempt.Step.Created = true
	switch outcome := step.OutcomeOf(pod); {
	case outcome.State == step.Failed:
		p.fail(p.stepFailure(ctx, v1alpha1.ReasonRebootFailed, outcome, ""))
	case expired:
		p.fail(p.aboutPod(v1alpha1.ReasonRebootTimeout, outcome.Cause+", and the node reported no new boot ID within reboot.timeout: look at its console"))
	default:
		p.say(p.aboutPod(v1alpha1.ReasonAwaitingReboot, outcome.Cause+", and the node has not reported a new boot ID yet"))
	}
	return nil
}

// trackReboot keeps the claim's word on whether a reboot may yet come, for when the pod is no longer there to ask.
func (p *pass) trackReboot() {
	claim := p.status.Claim
	if claim == nil || p.node == nil || p.atWork() {
		return
	}
	for i := range p.pods {
		pod := &p.pods[i]
		if boot, reboots := step.BootEndedBy(pod); !reboots || boot != p.bootID() || !step.OwnedBy(pod, p.stored) {
			continue
		}
		switch state := step.OutcomeOf(pod).State; {
		case state == step.Failed || step.CannotStart(pod):
			claim.Reboot = nil
		case claim.Reboot == nil && state != step.Interrupted && state != step.NotStarted:
			claim.Reboot = &v1alpha1.ExpectedReboot{BootID: p.bootID(), Until: *fleet.Micro(step.Expiry(pod))}
		}
	}
}

// forgetUnaskedReboot is for an attempt that ends before its reboot pod was created.
func (p *pass) forgetUnaskedReboot() {
	attempt := p.status.Attempt
	if p.status.Phase == v1alpha1.PhaseRebooting && p.status.Claim != nil && attempt != nil && attempt.Step != nil &&
		!attempt.Step.Created && p.currentPod() == nil {
		p.status.Claim.Reboot = nil
	}
}

// mayCome also sets the alarm for when the reboot is no longer expected.
func (p *pass) mayCome(reboot *v1alpha1.ExpectedReboot) bool {
	if reboot == nil || reboot.BootID != p.bootID() || !reboot.Until.After(p.now) {
		return false
	}
	p.alarm.Set(p.now, reboot.Until.Time)
	return true
}
