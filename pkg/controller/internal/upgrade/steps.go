package upgrade

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/step"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

const (
	// longestRetryDelay caps the pause between tries, which starts at a second and doubles.
	longestRetryDelay = time.Minute
	logTimeout        = 3 * time.Second
)

func (p *pass) stepSucceeded(name v1alpha1.StepName) bool {
	current := p.status.Attempt.Step
	return current != nil && current.Name == name && current.Succeeded
}

// beginStep records the step. Its pod is created by a later pass.
func (p *pass) beginStep(name v1alpha1.StepName, try int32) {
	start := p.now
	if try > 1 {
		start = start.Add(min(longestRetryDelay, time.Second<<min(try-2, 6)))
	}
	attempt := p.status.Attempt
	attempt.Step = &v1alpha1.StepStatus{Name: name, Try: try, Pod: step.PodName(p.stored, name, try), StartedAt: *fleet.Micro(start)}
	timeout := p.rebootTimeout()
	if name != v1alpha1.StepReboot {
		// The node is no longer as that revision left it.
		p.status.CompletedRevision = ""
		timeout = p.spec(name).Timeout.Or(plan.DefaultStepTimeout)
	}
	if name != v1alpha1.StepPrepare && attempt.Trigger == v1alpha1.TriggerRevision {
		p.status.Unproven = &v1alpha1.UnprovenChange{Version: attempt.Version}
	}
	attempt.BootID, attempt.Nonce, attempt.Deadline = p.bootID(), "", fleet.Micro(start.Add(timeout))
	p.say(fleet.Waitf(v1alpha1.ReasonStepNotStarted, "The %s pod is about to be created (try %d).", name, try))
}

// spec is empty for a step that was taken out of the plan while it ran.
func (p *pass) spec(name v1alpha1.StepName) *v1alpha1.Step {
	return cmp.Or(p.plan.Step(p.status.Attempt.Trigger, name), &v1alpha1.Step{})
}

func (p *pass) currentPod() *corev1.Pod {
	if attempt := p.status.Attempt; attempt != nil && attempt.Step != nil {
		for i := range p.pods {
			if p.pods[i].Name == attempt.Step.Pod {
				return &p.pods[i]
			}
		}
	}
	return nil
}

func (p *pass) runStep(ctx context.Context, name v1alpha1.StepName) error {
	attempt := p.status.Attempt
	if attempt.Step == nil || attempt.Step.Name != name {
		p.beginStep(name, 1)
		return nil
	}
	pod := p.currentPod()
	if pod == nil && !attempt.Step.Created {
		return p.launchStep(ctx, name)
	}
	attempt.Step.Created = true

	outcome := step.OutcomeOf(pod)
	timedOut := p.expired(plan.DefaultStepTimeout) || outcome.State == step.TimedOut
	rebooted := p.bootID() != attempt.BootID
	isApply := name == v1alpha1.StepApply
	mayReboot := p.mayReboot(name)
	// An apply step may kill the kubelet under its own pod, and is then judged by its result.
	byVersion := isApply && attempt.Version != ""
	cutShort := outcome.State == step.Interrupted || timedOut && outcome.State != step.Failed && outcome.State != step.NotStarted
	switch {
	case rebooted && !mayReboot:
		p.fail(fleet.Waitf(v1alpha1.ReasonUnexpectedReboot, "The node rebooted during the %s step. If the apply step does that on purpose, set its mayReboot.", name))
	case rebooted, outcome.State == step.Succeeded, mayReboot && attempt.Rebooted && outcome.State == step.Interrupted,
		cutShort && byVersion && nodestate.Ready(p.node) && p.atVersion():
		attempt.Step.Succeeded, attempt.Deadline = true, nil
	case outcome.State == step.Failed:
		p.retryOrFail(p.stepFailure(ctx, v1alpha1.ReasonStepFailed, outcome, ""))
	case outcome.State == step.Interrupted && (timedOut || !mayReboot && !byVersion):
		p.retryOrFail(p.stepFailure(ctx, v1alpha1.ReasonStepInterrupted, outcome, ", and the node does not show its result"))
	case timedOut:
		p.retryOrFail(p.stepFailure(ctx, v1alpha1.ReasonStepTimeout, outcome, ", and its timeout has passed"))
	case outcome.State == step.Interrupted:
		p.say(p.aboutPod(v1alpha1.ReasonStepRunning, outcome.Cause+", so the step is judged by whether the node comes back upgraded"))
	case outcome.State == step.NotStarted:
		p.say(p.aboutPod(v1alpha1.ReasonStepNotStarted, outcome.Cause))
	default:
		p.say(p.aboutPod(v1alpha1.ReasonStepRunning, outcome.Cause))
	}
	return nil
}

func (p *pass) launchStep(ctx context.Context, name v1alpha1.StepName) error {
	attempt := p.status.Attempt
	switch {
	case name == v1alpha1.StepVerify && !p.has(name):
		attempt.Step.Succeeded = true
	case name != v1alpha1.StepVerify && p.outdated():
		p.assess()
	case attempt.BootID != p.bootID():
		attempt.BootID = p.bootID()
	case attempt.Step.StartedAt.After(p.now):
		p.alarm.Set(p.now, attempt.Step.StartedAt.Time)
	case p.expired(plan.DefaultStepTimeout):
		p.fail(fleet.Waitf(v1alpha1.ReasonStepTimeout, "The %s step did not start within its timeout. %s", name, p.status.Message))
	case p.mayReboot(name) && !nodestate.Ready(p.node):
		// It may be rebooting, which would pass for the step's doing.
		p.say(fleet.Waitf(v1alpha1.ReasonStepNotStarted, "The node has to be Ready first."))
	case p.mayReboot(name) && p.expectStepReboot():
	default:
		return p.create(ctx, p.Pods.UserPod(p.plan, p.record(), p.spec(name), attempt.Deadline.Sub(p.now)))
	}
	return nil
}

// record returns the NodeUpgrade with the status of this pass.
func (p *pass) record() *v1alpha1.NodeUpgrade {
	record := *p.stored
	record.Status = *p.status
	return &record
}

// create starts the current step's pod, once no earlier pod can act, and the control plane can spare the node.
func (p *pass) create(ctx context.Context, pod *corev1.Pod) error {
	if earlier := p.actingPod(true); earlier != nil {
		p.say(fleet.Waitf(v1alpha1.ReasonStepNotStarted, "Pod %s/%s has to stop first.", earlier.Namespace, earlier.Name))
		return nil
	}
	if name := p.status.Attempt.Step.Name; name == v1alpha1.StepApply || name == v1alpha1.StepReboot {
		if down, err := p.otherControlPlaneDown(ctx); err != nil || down.Blocks() {
			p.say(down)
			p.alarm.Set(p.now, p.now.Add(slowestPoll))
			return err
		}
	}
	switch err := p.Client.Create(ctx, pod); {
	case err == nil:
		p.status.Attempt.Step.Created = true
		p.say(p.aboutPod(v1alpha1.ReasonStepNotStarted, step.OutcomeOf(pod).Cause))
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err), apierrors.IsAlreadyExists(err):
		p.say(p.aboutPod(v1alpha1.ReasonStepNotStarted, "cannot be created: "+err.Error()))
		p.alarm.Set(p.now, p.now.Add(slowestPoll))
	default:
		return err
	}
	return nil
}

func (p *pass) retryOrFail(why fleet.Wait) {
	current := p.status.Attempt.Step
	if current.Try > p.spec(current.Name).Retries || p.outdated() {
		p.fail(why)
		return
	}
	p.beginStep(current.Name, current.Try+1)
	p.say(fleet.Waitf(v1alpha1.ReasonStepNotStarted, "%s Try %d follows.", why.Message, current.Try+1))
}

func (p *pass) aboutPod(reason v1alpha1.Reason, what string) fleet.Wait {
	current := p.status.Attempt.Step
	return fleet.Waitf(reason, "The %s pod %s/%s %s.", current.Name, p.Pods.Namespace, current.Pod, what)
}

func (p *pass) stepFailure(ctx context.Context, reason v1alpha1.Reason, outcome step.Outcome, addition string) fleet.Wait {
	why := p.aboutPod(reason, outcome.Cause+addition)
	if pod := p.currentPod(); pod != nil {
		ctx, cancel := context.WithTimeout(ctx, logTimeout)
		defer cancel()
		served, err := p.Logs(ctx, pod)
		if err != nil {
			log.FromContext(ctx).V(1).Info("The kubelet did not serve the step's log", "pod", pod.Name, "error", err)
			served = ""
		}
		if tail := step.Tail(cmp.Or(served, outcome.Output)); tail != "" {
			return fleet.Waitf(reason, "%s Its last lines: [%s].", why.Message, tail)
		}
	}
	return why
}

// stopStrayPods deletes every pod but the one at work, or the one that failed and has stopped.
func (p *pass) stopStrayPods(ctx context.Context) error {
	current := p.currentPod()
	for i := range p.pods {
		pod := &p.pods[i]
		if pod == current && p.node != nil && p.worthKeeping(pod) || pod.DeletionTimestamp != nil && p.node != nil {
			continue
		}
		// A reboot pod that has started since it was read must first be seen to have.
		options := []client.DeleteOption{client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}}
		if p.node == nil {
			options = append(options, client.GracePeriodSeconds(0))
		}
		if err := p.Client.Delete(ctx, pod, options...); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (p *pass) worthKeeping(pod *corev1.Pod) bool {
	if p.status.Phase == v1alpha1.PhaseFailed {
		return pod.Status.Phase == corev1.PodFailed
	}
	return p.atWork() && !p.status.Attempt.Step.Succeeded
}

// actingPod returns a pod of ours that may still change the node, or nil. With
// impatient, one of an earlier attempt counts only until its grace period is over.
func (p *pass) actingPod(impatient bool) *corev1.Pod {
	for i := range p.pods {
		pod := &p.pods[i]
		if ended, reboots := step.BootEndedBy(pod); !step.OwnedBy(pod, p.stored) || step.Finished(pod) || reboots && ended != p.bootID() {
			continue
		}
		if end := pod.DeletionTimestamp; impatient && end != nil && !step.OfCurrentAttempt(pod, p.stored) {
			if !end.After(p.now) {
				continue
			}
			p.alarm.Set(p.now, end.Time)
		}
		return pod
	}
	return nil
}
