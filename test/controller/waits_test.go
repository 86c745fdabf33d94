package controller_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	api "github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

func (p *pool) await(k *harness.Kubelet, phase api.Phase, reason api.Reason) api.NodeUpgradeStatus {
	p.t.Helper()
	return cluster.WaitForPhase(p.t, p.plans[0], k.Name, phase, reason).Status
}

func (p *pool) awaitStatus(k *harness.Kubelet, what string, check func(api.NodeUpgradeStatus) bool) api.NodeUpgradeStatus {
	p.t.Helper()
	return cluster.WaitForUpgrade(p.t, p.plans[0], k.Name, what, func(upgrade *api.NodeUpgrade) bool { return check(upgrade.Status) }).Status
}

// awaitBlocked waits until the reason is named in the NodeUpgrade, in the plan and in a metric, and returns the node's message.
func (p *pool) awaitBlocked(k *harness.Kubelet, reason api.Reason) string {
	p.t.Helper()
	status := p.awaitStatus(k, string(reason), func(status api.NodeUpgradeStatus) bool { return status.Reason == reason })
	cluster.WaitForPlan(p.t, p.plans[0], "the blocker "+string(reason), func(plan *api.UpgradePlan) bool {
		for _, blocker := range plan.Status.Blockers {
			if blocker.Reason == reason {
				nodes, _ := p.controller.Metric(fmt.Sprintf("%s{plan=%q,reason=%q}", api.MetricBlockedNodes, p.plans[0], reason))
				return nodes == float64(blocker.Nodes)
			}
		}
		return false
	})
	return status.Message
}

// awaitPlan waits for a reason of the first plan's Ready condition, and returns its message.
func (p *pool) awaitPlan(reason api.Reason) string {
	p.t.Helper()
	return harness.PlanCondition(cluster.WaitForPlanReason(p.t, p.plans[0], reason), api.ConditionReady).Message
}

// awaitDone waits until the nodes have succeeded, and carry nothing of ours.
func (p *pool) awaitDone(nodes ...*harness.Kubelet) {
	p.t.Helper()
	for _, k := range nodes {
		p.await(k, api.PhaseCompleted, api.ReasonSucceeded)
		p.awaitInService(k)
	}
}

func (p *pool) awaitInService(k *harness.Kubelet) {
	p.t.Helper()
	cluster.WaitForNode(p.t, k.Name, "no mark of ours", func(node *corev1.Node) bool {
		for key := range node.Annotations {
			if strings.HasSuffix(key, "-holders") || !strings.HasPrefix(key, "nodeherald.io/") {
				return false
			}
		}
		return !node.Spec.Unschedulable && len(node.Spec.Taints) == 0 && !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers)
	})
}

// conditions returns the statuses of the first plan's Ready, Progressing and Stalled.
func (p *pool) conditions() string {
	plan := cluster.Plan(p.t, p.name)
	var parts []string
	for _, kind := range []string{api.ConditionReady, api.ConditionProgressing, api.ConditionStalled} {
		parts = append(parts, kind+"="+string(harness.PlanCondition(plan, kind).Status))
	}
	return strings.Join(parts, " ")
}

// awaitStepPods waits until just these step pods of the first plan exist.
func (p *pool) awaitStepPods(want ...string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		pods, err := cluster.Client.CoreV1().Pods(api.DefaultNamespace).List(p.t.Context(), metav1.ListOptions{LabelSelector: api.LabelPlan + "=" + p.plans[0]})
		require.NoError(c, err)
		var names []string
		for _, pod := range pods.Items {
			names = append(names, pod.Name)
		}
		assert.ElementsMatch(c, want, names)
	}, harness.Patience, pollInterval)
}

func (p *pool) awaitMessage(k *harness.Kubelet, part string) {
	p.t.Helper()
	p.awaitStatus(k, part, func(status api.NodeUpgradeStatus) bool { return strings.Contains(status.Message, part) })
}

// awaitRunning waits until the kubelet has started the step's pod, and the controller knows of it.
func (p *pool) awaitRunning(k *harness.Kubelet, step api.StepName) {
	p.t.Helper()
	p.awaitStatus(k, "the "+string(step)+" pod", func(status api.NodeUpgradeStatus) bool {
		if status.Attempt == nil || status.Attempt.Step == nil {
			return false
		}
		current := status.Attempt.Step
		return current.Name == step && current.Created && slices.ContainsFunc(k.StepPods(), func(pod *corev1.Pod) bool { return pod.Name == current.Pod })
	})
}
