package controller_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	api "github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

func unowned(pod *corev1.Pod) { pod.OwnerReferences = nil }

func neverStops(pod *corev1.Pod) {
	pod.Annotations = map[string]string{harness.AnnotationNeverStops: ""}
}

func withEmptyDir(pod *corev1.Pod) {
	pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func (p *pool) pod(k *harness.Kubelet, suffix string, changes ...func(*corev1.Pod)) *corev1.Pod {
	p.t.Helper()
	return cluster.RunPod(p.t, k.Name, p.name+"-"+suffix, changes...)
}

func TestADrainsOptions(t *testing.T) {
	t.Parallel()
	all := []string{"plain", "scratch", "daemon"}
	for name, c := range map[string]struct {
		drain              string
		left               []string
		cordoned, excluded bool
	}{
		"default":        {"{}", []string{"daemon"}, true, true},
		"cordon only":    {"{mode: Cordon}", all, true, false},
		"none":           {"{mode: None}", all, false, false},
		"pod selector":   {"{podSelector: {matchLabels: {tier: web}}, excludeFromLoadBalancers: false}", []string{"scratch", "daemon"}, true, false},
		"load balancers": {"{mode: Cordon, excludeFromLoadBalancers: true}", all, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			p := sharedPool(t)
			k := p.node("a", withoutAgent)
			pods := map[string]*corev1.Pod{
				"plain":   p.pod(k, "plain", func(pod *corev1.Pod) { pod.Labels["tier"] = "web" }),
				"scratch": p.pod(k, "scratch", withEmptyDir),
				"daemon":  p.pod(k, "daemon", func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "DaemonSet" }),
			}
			finish := p.pauseIn(k, api.StepApply)
			p.plan(applyStep, noReboot, "drain: "+c.drain)

			p.awaitRunning(k, api.StepApply)
			var left []string
			for name, pod := range pods {
				if exists(t, pod) {
					left = append(left, name)
				}
			}
			assert.ElementsMatch(t, c.left, left)
			node := cluster.Node(t, k.Name)
			assert.Equal(t, c.cordoned, node.Spec.Unschedulable)
			assert.Equal(t, c.excluded, metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers))
			assert.Equal(t, "true", node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"])
			assert.Equal(t, "true", node.Annotations["karpenter.sh/do-not-disrupt"])
			finish()
			p.awaitDone(k)
		})
	}
}

func TestPodsThatWouldBeLostBlockADrain(t *testing.T) {
	p := sharedPool(t)
	k := p.node("a", withoutAgent)
	bare, scratch := p.pod(k, "bare", unowned), p.pod(k, "scratch", withEmptyDir)
	p.plan(applyStep, noReboot)
	assert.Contains(t, p.awaitBlocked(k, api.ReasonDrainBlocked), bare.Name+" has no controller")

	p.edit("drain: {unownedPods: Evict, emptyDirPods: Block}")
	p.awaitMessage(k, scratch.Name+" has emptyDir data")
	assert.True(t, exists(t, scratch))
	p.edit("drain: {emptyDirPods: Evict}")
	p.awaitDone(k)
	assert.False(t, exists(t, bare) || exists(t, scratch))
}

func TestADrainsTimeouts(t *testing.T) {
	p := ownPool(t)
	stuck, next := p.node("a", withoutAgent), p.node("b", withoutAgent)
	guarded := p.pod(stuck, "guarded")
	cluster.ForbidEviction(t, guarded.Name)
	p.plan(applyStep, noReboot)

	blocker := "Pod default/" + guarded.Name + " is protected by the disruption budget " + guarded.Name
	assert.Contains(t, p.awaitBlocked(stuck, api.ReasonDrainBlocked), blocker)
	assert.Contains(t, p.awaitPlan(api.ReasonDrainBlocked), blocker)

	// Retry: the node stands aside, which is no failure.
	p.clock.Advance(t, defaultTimeout)
	p.awaitDone(next)
	assert.Contains(t, p.awaitBlocked(stuck, api.ReasonDrainTimeout), blocker)
	p.awaitInService(stuck)
	assert.Equal(t, "Ready=False Progressing=True Stalled=False", p.conditions())
	assert.Equal(t, oneByOne(stuck, next), p.cordons.soFar())
	cluster.WaitForEvent(t, p.name+"."+stuck.Name, "DrainTimeout")

	p.edit("drain: {onTimeout: Fail}")
	p.clock.Advance(t, 10*time.Minute)
	p.await(stuck, api.PhaseDraining, api.ReasonDrainBlocked)
	p.clock.Advance(t, defaultTimeout)
	assert.Contains(t, p.await(stuck, api.PhaseFailed, api.ReasonDrainTimeout).Message, blocker)
	p.awaitInService(stuck)

	p.edit("drain: {onTimeout: Force}, retryNonce: force")
	p.await(stuck, api.PhaseDraining, api.ReasonDrainBlocked)
	assert.Nil(t, cluster.CurrentPod(t, guarded).DeletionTimestamp)
	p.clock.Advance(t, defaultTimeout)
	p.awaitDone(stuck)
	assert.False(t, exists(t, guarded))
}

func TestADrainDelaysThenSkipsAPodThatIsStuckTerminating(t *testing.T) {
	p := ownPool(t)
	k := p.node("a", withoutAgent)
	pod := p.pod(k, "stuck", neverStops)
	p.plan(applyStep, noReboot, "drain: {delay: 5m, gracePeriod: 7s, skipWaitAfter: 10m}")

	p.await(k, api.PhaseDraining, api.ReasonDrainDelay)
	require.True(t, cluster.Node(t, k.Name).Spec.Unschedulable)
	assert.Nil(t, cluster.CurrentPod(t, pod).DeletionTimestamp)
	p.clock.Advance(t, 5*time.Minute)
	assert.Contains(t, p.await(k, api.PhaseDraining, api.ReasonEvicting).Message, pod.Name+" is terminating")
	assert.EqualValues(t, 7, *cluster.CurrentPod(t, pod).DeletionGracePeriodSeconds)
	p.clock.Advance(t, 6*time.Minute)
	p.awaitDone(k)
	assert.True(t, exists(t, pod))
}

func TestAnOperatorsMarksOutlastAnUpgrade(t *testing.T) {
	p := sharedPool(t)
	k := p.pendingNode("a")
	cluster.PatchNode(t, k.Name, `{"spec":{"unschedulable":true},"metadata":{"annotations":{"karpenter.sh/do-not-disrupt":"mine"},`+
		`"labels":{"node.kubernetes.io/exclude-from-external-load-balancers":""}}}`)
	p.plan()

	p.await(k, api.PhaseCompleted, api.ReasonSucceeded)
	node := cluster.Node(t, k.Name)
	assert.True(t, node.Spec.Unschedulable)
	assert.Contains(t, node.Labels, corev1.LabelNodeExcludeBalancers)
	assert.Equal(t, "mine", node.Annotations["karpenter.sh/do-not-disrupt"])
	assert.NotContains(t, node.Annotations, "nodeherald.io/cordon-holders")
}
