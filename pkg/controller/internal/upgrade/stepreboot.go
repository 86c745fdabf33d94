package upgrade

import (
	"time"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/step"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// stepRebootPatience is how long a node may look well after a step that asked for its reboot has exited:
// shutdown -r waits a minute, and Kubernetes takes nearly another to miss a kubelet.
const stepRebootPatience = 2 * time.Minute

func (p *pass) mayReboot(name v1alpha1.StepName) bool {
	return name == v1alpha1.StepApply && p.has(name) && p.plan.Spec.Steps.Apply.MayReboot
}

// expectStepReboot reports whether it had to record that the pod about to be created may end this boot.
func (p *pass) expectStepReboot() bool {
	if known := p.status.Claim.StepReboot; known != nil && known.Until.IsZero() {
		return false
	}
	p.status.Claim.StepReboot = &v1alpha1.ExpectedReboot{BootID: p.bootID()}
	return true
}

// trackStepReboot starts the patience once the step has stopped, however the attempt goes on.
func (p *pass) trackStepReboot() {
	claim := p.status.Claim
	if claim == nil || claim.StepReboot == nil || p.node == nil {
		return
	}
	applying := p.atWork() && p.status.Phase == v1alpha1.PhaseApplying && !p.stepSucceeded(v1alpha1.StepApply)
	rebooted, pod := claim.StepReboot.BootID != p.bootID(), p.actingPod(false)
	switch {
	case rebooted && pod != nil && claim.StepReboot.Until.IsZero() && step.OutcomeOf(pod).State == step.NotStarted:
		// The reboot may have come before the pod, which then has yet to run.
		claim.StepReboot.BootID = p.bootID()
		if applying {
			p.status.Attempt.BootID, p.status.Attempt.Rebooted = p.bootID(), true
		}
	case rebooted:
		claim.StepReboot = nil
	case claim.StepReboot.Until.IsZero() && !applying && pod == nil:
		patience := stepRebootPatience
		if p.plan != nil {
			patience = min(patience, p.rebootTimeout())
		}
		claim.StepReboot.Until = *fleet.Micro(p.now.Add(patience))
	}
}

// awaitStepReboot reports whether it is too soon to say that the apply step did not reboot the node.
func (p *pass) awaitStepReboot() bool {
	expected := p.status.Claim.StepReboot
	if expected == nil {
		return false
	}
	expired := p.expired(p.rebootTimeout())
	switch ready := nodestate.Ready(p.node); {
	case !ready && expired:
		p.fail(fleet.Waitf(v1alpha1.ReasonRebootTimeout, "The node went down after the apply step, and reported no new boot ID within reboot.timeout: look at its console."))
	case !ready:
		p.say(fleet.Waitf(v1alpha1.ReasonAwaitingReboot, "The node went down after the apply step, and has not reported a new boot ID yet."))
	case expected.Until.IsZero() && !expired:
		p.say(p.aboutPod(v1alpha1.ReasonAwaitingReboot, "has to stop, and may yet reboot the node"))
	case p.mayCome(expected):
		p.say(fleet.Waitf(v1alpha1.ReasonAwaitingReboot, "The apply step has ended. If it asked for a reboot, that shows by %s.", expected.Until.UTC().Format(time.RFC3339)))
	default:
		return false
	}
	return true
}
