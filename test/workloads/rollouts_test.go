//go:build e2e

package workloads_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	api "github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

func TestADefaultPlanTakesNoServiceDown(t *testing.T) {
	p := newPool(t)
	nodes := []*harness.Kubelet{p.node("a"), p.node("b"), p.node("c")}
	p.deploy("first", 1, prefers(nodes[0]))
	p.deploy("last", 1, prefers(nodes[2]))
	p.deploy("pair", 2)
	p.deploy("guarded", 4)
	p.budget("guarded", maxUnavailable(1))
	for _, k := range nodes {
		k.StartAllPods(slowly)
	}
	p.plan()

	p.awaitUpToDate(nodes...)
	p.assertAlwaysUp("first", "last", "pair")
	assert.GreaterOrEqual(t, p.fewest("guarded", harness.Serves), 3)
	for _, app := range []string{"first", "last", "pair", "guarded"} {
		p.awaitSettled(app)
	}
}

func TestBudgetsThatAllowNoEvictionDoNotBlockTheDrain(t *testing.T) {
	p := newPool(t)
	a := p.node("a")
	cases := []struct {
		app, minAvailable string
		replicas          int32
	}{{"one", "1", 1}, {"all-of-one", "100%", 1}, {"two", "2", 2}, {"all-of-three", "100%", 3}}
	for _, c := range cases {
		p.deploy(c.app, c.replicas)
		p.budget(c.app, minAvailable(c.minAvailable))
	}
	p.spareInPlaceOf(a, slowly)
	p.plan()

	p.awaitUpToDate(a)
	for _, c := range cases {
		assert.EqualValues(t, c.replicas, p.fewest(c.app, harness.Serves), c.app)
		assert.EqualValues(t, c.replicas+1, p.most(c.app, staying), "%s has a maxSurge of one pod", c.app)
		p.awaitSettled(c.app)
	}
}

func TestReplicasOnOneNodeLeaveInTurn(t *testing.T) {
	p := newPool(t)
	a := p.node("a")
	p.deploy("web", 3)
	p.deploy("recreated", 3, recreates)
	p.database(3)
	p.spare(slowly)
	p.plan()

	p.awaitUpToDate(a)
	p.assertAlwaysUp("web", "recreated", "db")
	assert.Equal(t, 3, p.most("recreated", staying))
	p.awaitSettled("web")
}

// pairOn puts one replica on each of two nodes, of which b is the newer.
func (p *pool) pairOn(a, b *harness.Kubelet, app string, changes ...change) {
	p.t.Helper()
	p.awaitScheduler(b)
	p.deploy(app, 2, append(changes, func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: harness.AppSelector(app),
			NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		}}
	})...)
	p.awaitPods(app, 1, "on the first node", on(a))
	p.awaitPods(app, 1, "on the second node", on(b))
}

func TestTwoNodesThatAreDrainedAtOnceDoNotCountOnEachOther(t *testing.T) {
	p := newPool(t)
	a, b := p.node("a"), p.node("b")
	p.pairOn(a, b, "web")
	p.pairOn(a, b, "recreated", recreates)
	p.deploy("single", 1)
	p.spare(slowly)
	p.plan("maxUnavailable: 2")

	p.awaitUpToDate(a, b)
	p.assertAlwaysUp("web", "recreated", "single")
	p.awaitSettled("web")
	p.awaitSettled("single")
}

func TestADrainDoesNotCountOnAPodThatALaterDrainHasLeftBehind(t *testing.T) {
	p := newPool(t)
	a, b := p.node("a"), p.startKubelet("b", withoutAgent)
	p.pairOn(a, b, "web")
	p.job("batch", a)
	p.spare(slowly)
	p.plan("drain: {waitFor: {podSelector: {matchLabels: {app: batch}}}}")
	p.await(a, api.ReasonAwaitingPods)
	p.create(fmt.Sprintf("{apiVersion: %s, kind: MaintenanceRequest, metadata: {name: %s}, spec: {nodeName: %s, reason: r, drain: {mode: Cordon}}}",
		api.GroupVersion, p.name, b.Name))
	p.awaitIn(api.RequestsPlanName, b, api.ReasonDrained)
	p.kubectl("delete", "job", "batch")

	p.awaitUpToDate(a)
	assert.Equal(t, 1, p.fewest("web", func(pod *corev1.Pod) bool { return harness.Serves(pod) && !on(b)(pod) }),
		"the Ready pods, less that on the node which may be switched off at any moment")
}

// fullPool has three nodes, and a replica that fills each. An evicted one can only start where it was.
func fullPool(t *testing.T, start harness.Start) (*pool, []*harness.Kubelet) {
	p := newPool(t)
	nodes := []*harness.Kubelet{p.node("a"), p.node("b"), p.node("c")}
	p.deploy("web", 3, fillsANode)
	for _, k := range nodes {
		k.StartAllPods(start)
	}
	return p, nodes
}

func TestAFullPoolWaitsForPodsThatStartSlowerThanANodeReboots(t *testing.T) {
	p, nodes := fullPool(t, harness.Start{Takes: 3 * slowly.Takes})
	p.plan()

	p.awaitUpToDate(nodes...)
	assert.Equal(t, 2, p.fewest("web", harness.Serves))
	for _, pod := range p.pods("web") {
		assert.True(t, harness.Serves(&pod), "the plan is UpToDate before %s is Ready", pod.Name)
	}
}

func TestAFullPoolStallsOnPodsThatNeverStartAndGoesOnWhenTheyDo(t *testing.T) {
	p, nodes := fullPool(t, crash)
	p.plan("drain: {recoveryTimeout: 3s}")

	p.awaitStalled(api.ReasonWorkloadsNotRecovered)
	pod := p.awaitPods("web", 1, "crashing", crashing)[0]
	p.awaitStalled(api.ReasonWorkloadsNotRecovered, "Deployment "+p.name+"/web", pod.Name, string(harness.Crashes))
	assert.Equal(t, 1, reboots(nodes...))
	for _, k := range nodes {
		assert.False(t, p.cordoned(k), k.Name)
	}

	for _, k := range nodes {
		k.StartAllPods(atOnce)
	}
	p.awaitUpToDate(nodes...)
	assert.Equal(t, 2, p.fewest("web", harness.Serves))
}
