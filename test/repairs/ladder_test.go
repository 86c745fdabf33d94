//go:build e2e

package repairs_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/notice"
	api "github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

func annotated(key string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations = map[string]string{key: "true"} }
}

func (p *pool) left(pod *corev1.Pod) bool {
	_, err := p.Client.CoreV1().Pods(pod.Namespace).Get(p.t.Context(), pod.Name, metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}

func TestAFaultThatStaysClimbsTheLadderUnderOneCordon(t *testing.T) {
	p := sharedPool(t)
	k, next := p.node("a"), p.node("b", withoutAgent)
	plain, protected := p.RunPod(t, k.Name, k.Name+"-plain"), p.RunPod(t, k.Name, k.Name+"-protected", annotated("karpenter.sh/do-not-disrupt"))
	p.RunPod(t, k.Name, k.Name+"-hangs", annotated(harness.AnnotationNeverStops), func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(1)) })
	p.PatchNode(t, k.Name, `{"status":{"volumesInUse":["kubernetes.io/csi/example.com^stuck"]}}`, "status")
	k.On(api.StepRepair, func(context.Context, *corev1.Pod) harness.Outcome {
		assert.True(t, p.cordoned(k) && p.left(plain) && p.left(protected), "the step runs on a drained node")
		return harness.Outcome{ExitCode: 1, Log: "no luck"}
	})
	p.policy(onDeadlock, noLimit, "actions: ["+step+", {type: Reboot}]")
	p.sicken(k)

	cordonedAt := p.WaitForUpgrade(t, api.RepairsPlanName, k.Name, "a cordon", func(u *api.NodeUpgrade) bool {
		return u.Status.Claim != nil && u.Status.Claim.CordonedAt != nil
	}).Status.Claim.CordonedAt
	status := p.await(k, api.PhaseOutOfService, api.ReasonNeedsPerson)
	assert.Equal(t, []api.StepName{api.StepRepair, api.StepReboot}, k.Steps())
	assert.Equal(t, 1, k.Reboots())
	assert.Equal(t, cordonedAt, status.Claim.CordonedAt)
	assert.Contains(t, status.Message, "kubectl herald put-back "+k.Name)
	p.awaitPolicy(api.ReasonNeedsPerson, func(s api.RepairPolicyStatus) bool { return s.NeedsPerson == 1 && s.Repairing == 0 })
	p.WaitForEvent(t, p.name, string(api.ReasonNeedsPerson))
	p.awaitHeard(k.Name, notice.TopicRepairStarted, notice.TopicNeedsPerson)
	controller.WaitForMetric(t, fmt.Sprintf(`%s{policy=%q,state="needs_person"}`, api.MetricRepairNodes, p.name), 1)
	controller.WaitForMetric(t, fmt.Sprintf(`%s{action="Reboot",policy=%q}`, api.MetricRepairActions, p.name), 1)

	// It does not use up maxConcurrent, and health alone does not return it.
	p.cure(k)
	next.On(api.StepRepair, p.cures(next))
	p.sicken(next)
	p.awaitRepaired(next, 1, api.RepairStep)
	assert.True(t, p.cordoned(k))

	p.PatchUpgrade(t, api.RepairsPlanName, k.Name, "spec: {retryNonce: mended}")
	assert.Equal(t, api.ReasonPutBack, p.awaitRun(k, 1).Reason)
	p.WaitForNode(t, k.Name, "its uncordon", func(node *corev1.Node) bool { return !node.Spec.Unschedulable })
	p.awaitPolicy(api.ReasonHealthy)

	k.On(api.StepRepair, p.cures(k))
	p.sicken(k)
	p.awaitRepaired(k, 2, api.RepairStep)
	p.awaitHeard(k.Name, notice.TopicRepairStarted, notice.TopicNeedsPerson, notice.TopicRepairStarted)
}

func TestADrainThatTimesOutGoesOnToTheAction(t *testing.T) {
	p := sharedPool(t)
	k := p.node("a")
	pod := p.RunPod(t, k.Name, k.Name)
	p.ForbidEviction(t, pod.Name)
	p.curedByReboot(k)
	p.policy(onDeadlock, "drain: {timeout: 2s}")
	p.sicken(k)
	p.awaitRepaired(k, 1, api.RepairReboot)
	assert.Nil(t, p.CurrentPod(t, pod).DeletionTimestamp)
}

func TestADetectorThatResetsItsTimePutsNothingOff(t *testing.T) {
	p := sharedPool(t)
	k := p.node("a", withoutAgent)
	k.On(api.StepRepair, harness.Hang)
	p.policy(`conditions: [{type: KernelDeadlock, status: "True", for: 3s}]`, byStep)
	began := time.Now()
	harness.Eventually(t, "the repair", func() error {
		if p.sicken(k); len(k.Steps()) == 0 {
			return errors.New("no step has run")
		}
		return nil
	})
	assert.Greater(t, time.Since(began), 3*time.Second)
}

func TestAFaultThatClearsBeforeTheFirstEvictionCostsNothingMore(t *testing.T) {
	p := sharedPool(t)
	k := p.node("a", withoutAgent)
	pod := p.RunPod(t, k.Name, k.Name)
	p.policy(onDeadlock, byStep, "drain: {delay: 1h}")
	p.sicken(k)
	p.await(k, api.PhaseDraining, api.ReasonDrainDelay)
	p.cure(k)
	assert.Zero(t, p.await(k, api.PhaseCompleted, api.ReasonNothingToDo).Repair.Tried)
	p.WaitForNode(t, k.Name, "no cordon", func(node *corev1.Node) bool { return !node.Spec.Unschedulable && protections(node) == nil })
	assert.Nil(t, p.CurrentPod(t, pod).DeletionTimestamp)
	assert.Empty(t, k.Steps())
}

// With no delay, the cordon and the first eviction are one pass.
func TestAFaultThatClearsWhileThePodsAreListedCostsNothingMore(t *testing.T) {
	p := ownPool(t)
	k := p.node("a", withoutAgent)
	pod := p.RunPod(t, k.Name, k.Name)
	var cured atomic.Bool
	kubeconfig := p.Proxy(t, p.ServiceAccountKubeconfig(t, api.DefaultNamespace, api.ControllerName),
		func(request *http.Request, send harness.Send) (*http.Response, error) {
			listsPods := strings.Contains(request.URL.Query().Get("fieldSelector"), "spec.nodeName="+k.Name)
			if listsPods && p.cordoned(k) && cured.CompareAndSwap(false, true) {
				p.cure(k)
			}
			return send(request)
		})
	p.StartController(t, harness.ControllerConfig{Args: []string{"--kubeconfig=" + kubeconfig}})
	p.policy(onDeadlock, byStep)
	p.sicken(k)
	assert.Equal(t, api.ReasonNothingToDo, p.awaitRun(k, 1).Reason)
	assert.Nil(t, p.CurrentPod(t, pod).DeletionTimestamp)
	assert.Empty(t, k.Steps())
}

func TestAFaultAfterTheRecurrenceGetsTheFirstActionAgain(t *testing.T) {
	p := sharedPool(t)
	k := p.node("a", withoutAgent)
	k.On(api.StepRepair, p.cures(k))
	p.policy(onDeadlock, byStep, "recurrence: 1s")
	p.sicken(k)
	p.awaitRepaired(k, 1, api.RepairStep)
	p.WaitForRepairPolicy(t, p.name, api.ReasonHealthy)
	// A busy controller dates a fault from the start of the pass in which it finds it, which can be before the fault.
	p.WaitForUpgrade(t, api.RepairsPlanName, k.Name, "the recurrence to be well past", func(u *api.NodeUpgrade) bool {
		return time.Since(u.Status.Repair.TriedAt.Time) > 5*time.Second
	})
	p.sicken(k)
	p.awaitRepaired(k, 2, api.RepairStep)
}

func TestADeadNodeSkipsWhatNeedsAKubeletAndKeepsItsPods(t *testing.T) {
	p := sharedPool(t)
	k := p.node("a", withoutAgent)
	pod := p.RunPod(t, k.Name, k.Name)
	p.policy(onEither, "actions: ["+step+", {type: Reboot}]")
	k.PowerOff()
	status := p.await(k, api.PhaseOutOfService, api.ReasonNeedsPerson)
	assert.Equal(t, []api.RepairActionType{api.RepairTakeOut}, status.Attempt.Repair.Actions)
	node := p.Node(t, k.Name)
	assert.True(t, node.Spec.Unschedulable)
	assert.False(t, slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService }))
	assert.Nil(t, p.CurrentPod(t, pod).DeletionTimestamp)

	// A person who is told that the node is out must find it empty.
	k.PowerOn()
	harness.Eventually(t, "the drain", func() error {
		if !p.left(pod) {
			return errors.New("the pod is still there")
		}
		return nil
	})
	assert.True(t, p.cordoned(k))
	assert.Empty(t, k.Steps())
}

func TestTheCountOutlivesThePolicyAndTheController(t *testing.T) {
	p := ownPool(t)
	clock := harness.NewClock(t)
	start := func() *harness.Controller { return p.StartController(t, harness.ControllerConfig{Clock: clock}) }
	// A Node has no generation unless its creator gives it one.
	k := p.node("a", func(config *harness.KubeletConfig) { config.Change = func(node *corev1.Node) { node.Generation = 1 } })
	k.On(api.StepRepair, p.cures(k))
	p.curedByReboot(k)
	p.sicken(k)
	running := start()

	// The controller has listed the Node without this condition, and the Node does not change again.
	const ladder = "actions: [" + step + ", {type: Reboot}]"
	p.policy(onDeadlock, ladder)
	p.awaitRepaired(k, 1, api.RepairStep)

	p.DeleteRepairPolicy(t, p.name)
	running.Kill()
	running = start()
	p.CreateRepairPolicy(t, "renamed", p.spec([]string{onDeadlock, ladder}))
	p.sicken(k)
	p.awaitRepaired(k, 2, api.RepairReboot)

	// Time that the controller was away for does not count.
	p.PatchRepairPolicy(t, "renamed", `spec: {conditions: [{type: KernelDeadlock, status: "True", for: 1h}]}`)
	p.WaitForRepairPolicy(t, "renamed", api.ReasonHealthy)
	p.sicken(k)
	p.WaitForRepairPolicy(t, "renamed", api.ReasonHealthy, unhealthy(1))
	running.Kill()
	clock.Advance(t, 2*time.Hour)
	start()
	p.WaitForRepairPolicy(t, "renamed", api.ReasonHealthy, func(s api.RepairPolicyStatus) bool {
		return len(s.Faults) == 1 && s.Faults[0].SickAt.After(clock.Now())
	})
	assert.False(t, p.cordoned(k))
	clock.Advance(t, time.Hour)
	p.await(k, api.PhaseOutOfService, api.ReasonNeedsPerson)
	require.Equal(t, []api.StepName{api.StepRepair, api.StepReboot}, k.Steps())
}
