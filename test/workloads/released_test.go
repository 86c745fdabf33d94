//go:build e2e

package workloads_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	api "github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

// surge is a pool with one pod, whose replacement does not get Ready until the test lets it.
type surge struct {
	*pool
	a, other *harness.Kubelet
	pod      *corev1.Pod
}

func surgeIn(p *pool, options ...nodeOption) surge {
	p.t.Helper()
	return surge{pool: p, a: p.node("a", options...), pod: p.deploy("web", 1), other: p.spare(never)}
}

func (s surge) awaitRelease() {
	s.t.Helper()
	s.awaitPods("web", 1, "released", released)
	s.awaitPods("web", 1, "on the spare node", on(s.other))
}

// finish lets the replacement start, and sees the rollout through.
func (s surge) finish() {
	s.t.Helper()
	s.other.StartAllPods(atOnce)
	s.awaitUpToDate(s.a)
	s.awaitSettled("web")
	s.assertAlwaysUp("web")
}

func TestAReleasedPodGoesBackWhenItsDrainEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(surge){
		"a hold":           func(s surge) { s.herald("hold", s.a.Name) },
		"a deleted plan":   func(s surge) { s.cluster.DeletePlan(s.t, s.name) },
		"another selector": func(s surge) { s.kubectl("label", "node", s.a.Name, labelPlan+"-") },
	} {
		t.Run(name, func(t *testing.T) {
			s := surgeIn(newPool(t))
			s.plan()
			s.awaitRelease()
			end(s)
			s.awaitRestored(s.pod)
			s.awaitInService(s.a)
			assert.Zero(t, s.a.Reboots())
		})
	}
}

func TestAReleasedPodGoesBackWhenItsRequestIsDeleted(t *testing.T) {
	s := surgeIn(newPool(t))
	s.request(s.a)
	s.awaitRelease()
	s.kubectl("delete", "maintenancerequest", s.name)
	s.awaitRestored(s.pod)
	s.awaitInService(s.a)
}

func TestAReleasedPodGoesBackWhenAnotherNodeHaltsThePlan(t *testing.T) {
	s := surgeIn(newPool(t))
	fail := make(chan struct{})
	s.node("b", labelled(labelPool, "none")).On(api.StepApply, harness.After(fail, harness.Exit(1, "")))
	s.plan("steps: {apply: {image: example.com/upgrade}}", "maxUnavailable: 2")
	s.awaitRelease()
	close(fail)
	s.await(s.a, api.ReasonHalted)
	s.awaitRestored(s.pod)
	s.awaitInService(s.a)
}

func TestAReleasedPodDoesNotOutliveTheNeedForIt(t *testing.T) {
	t.Parallel()
	for name, command := range map[string][]string{
		"its Deployment is deleted":     {"delete", "deployment", "web"},
		"its Deployment is scaled to 0": {"scale", "deployment", "web", "--replicas=0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := surgeIn(newPool(t))
			s.plan()
			s.awaitRelease()
			s.kubectl(command...)
			s.awaitPods("web", 0, "there", exists)
			s.awaitUpToDate(s.a)
		})
	}
}

func TestAReleasedPodServesOnWhileItsDeploymentChanges(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		command []string
		pods    int
	}{
		"a new image":   {[]string{"set", "image", "deployment/web", "app=registry.example.com/app:2"}, 2},
		"more replicas": {[]string{"scale", "deployment", "web", "--replicas=3"}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := surgeIn(newPool(t))
			s.plan()
			s.awaitRelease()
			s.kubectl(c.command...)
			s.awaitPods("web", c.pods, "on the spare node", on(s.other))
			s.finish()
		})
	}
}

func TestAReleasedPodGoesBackToAReplicaSetThatWasOrphaned(t *testing.T) {
	s := surgeIn(newPool(t))
	s.plan()
	s.awaitRelease()
	s.kubectl("delete", "deployment", "web", "--cascade=orphan")
	s.cluster.DeletePlan(t, s.name)
	s.awaitPods("web", 0, "released", released)
	s.awaitPods("web", 1, "there", exists)
}

func TestAReleasedPodServesOnThoughItsReplicaSetIsDeleted(t *testing.T) {
	s := surgeIn(newPool(t))
	s.plan()
	s.awaitRelease()
	s.kubectl("delete", "replicasets", "--all")
	s.awaitPods("web", 1, "a new ReplicaSet's", func(pod *corev1.Pod) bool {
		return on(s.other)(pod) && len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].UID != s.pod.OwnerReferences[0].UID
	})
	s.finish()
}

// Given back, it would count as Ready for a while, and its ReplicaSet would delete the replacement.
func TestAReleasedPodOnADeadNodeDoesNotDisplaceItsReplacement(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]func(surge){
		"the node is down": func(s surge) {
			s.await(s.a, api.ReasonNodeNotReady)
		},
		"the Node is deleted": func(s surge) {
			s.kubectl("delete", "node", s.a.Name)
			s.awaitPods("web", 1, "leaving", leaving)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := surgeIn(newPool(t))
			s.plan()
			s.awaitRelease()
			s.a.PowerOff()
			after(s)
			s.other.StartAllPods(atOnce)
			s.awaitPods("web", 1, "Ready on the spare node", func(pod *corev1.Pod) bool { return on(s.other)(pod) && harness.Serves(pod) })
			s.awaitPods("web", 1, "not leaving", staying)
			assert.Equal(t, 1, s.log.Created())
		})
	}
}

func TestAReleasedPodServesOnWhileItsReplacementsNodeIsAboutToGo(t *testing.T) {
	s := surgeIn(newPool(t))
	s.plan()
	s.awaitRelease()
	s.kubectl("taint", "node", s.other.Name, "ToBeDeletedByClusterAutoscaler=1:NoSchedule")
	s.other.StartAllPods(atOnce)
	s.cluster.WaitForUpgrade(t, s.name, s.a.Name, "the replacement's node to be named", says(api.ReasonAwaitingReplacement, s.other.Name))

	third := s.startKubelet("third", withoutAgent)
	third.StartAllPods(atOnce)
	s.awaitScheduler(third)
	s.kubectl("drain", s.other.Name)
	s.awaitUpToDate(s.a)
	s.awaitSettled("web")
	s.assertAlwaysUp("web")
}
