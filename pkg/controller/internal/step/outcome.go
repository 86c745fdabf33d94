package step

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/internal/text"
)

// The bounds of the log lines that a message quotes.
const (
	LogLines        = 8
	maxLogLineBytes = 200
)

// firstSignalExit and above are exit codes of a container that was killed, or whose runtime lost track of it.
const firstSignalExit = 129

// State is where a step's pod stands.
type State int

// The states.
const (
	NotStarted State = iota
	Running
	Succeeded
	// Failed: the step itself said so.
	Failed
	// Interrupted: something else ended the pod, so nothing is known of the step's own verdict.
	Interrupted
	TimedOut
)

// Outcome is a State with its cause, which completes a sentence that starts with the pod's name.
type Outcome struct {
	State State
	Cause string
	// Output is the container's last words, if the kubelet recorded any.
	Output string
}

// Finished reports whether the pod's container has stopped for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// OutcomeOf reads a pod that was once created. It is nil if it has since been deleted.
func OutcomeOf(pod *corev1.Pod) Outcome {
	if pod == nil {
		return Outcome{State: Interrupted, Cause: "was deleted"}
	}
	var container corev1.ContainerState
	if len(pod.Status.ContainerStatuses) > 0 {
		container = pod.Status.ContainerStatuses[0].State
	}
	switch pod.Status.Phase {
	case corev1.PodSucceeded:
		return Outcome{State: Succeeded, Cause: "has finished"}
	case corev1.PodRunning:
		return Outcome{State: Running, Cause: "is running"}
	case corev1.PodFailed:
		return failureOf(pod, container.Terminated)
	case corev1.PodUnknown:
		return Outcome{State: Interrupted, Cause: "was lost by its kubelet"}
	default:
		if waiting := container.Waiting; waiting != nil {
			return Outcome{State: NotStarted, Cause: fmt.Sprintf("has not started (%s)", strings.TrimSpace(waiting.Reason+" "+text.Line(waiting.Message, 400)))}
		}
		return Outcome{State: NotStarted, Cause: "has not started"}
	}
}

func failureOf(pod *corev1.Pod, ended *corev1.ContainerStateTerminated) Outcome {
	outcome := Outcome{State: Interrupted, Cause: fmt.Sprintf("was stopped (%s)", text.Line(cmp.Or(pod.Status.Message, pod.Status.Reason, "no cause given"), 400))}
	if ended != nil {
		outcome.Cause, outcome.Output = fmt.Sprintf("ended with exit code %d", ended.ExitCode), ended.Message
		if ended.Reason != "" && ended.Reason != "Error" {
			outcome.Cause += " (" + text.Line(ended.Reason, 64) + ")"
		}
		if ended.ExitCode > 0 && ended.ExitCode < firstSignalExit || ended.Reason == "OOMKilled" {
			outcome.State = Failed
		}
	}
	if pod.Status.Reason == "DeadlineExceeded" {
		outcome.State = TimedOut
	}
	return outcome
}

// Tail returns the last lines of a log as one line.
func Tail(log string) string {
	var lines []string
	for line := range strings.Lines(log) {
		if line = text.Line(line, maxLogLineBytes); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-LogLines):], " | ")
}
