package notices_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/internal/test/cloudsim"
	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

const (
	terminatingTaint  = "nodeherald.io/terminating:NoSchedule"
	rebalanceTaint    = "nodeherald.io/rebalance-recommended:PreferNoSchedule"
	shutdownTaint     = "node.cloudprovider.kubernetes.io/shutdown:NoSchedule"
	outOfServiceTaint = "node.kubernetes.io/out-of-service=node-herald:NoExecute"
)

func awaitTaints(t *testing.T, name string, want ...string) *corev1.Node {
	t.Helper()
	return cluster.WaitForNode(t, name, fmt.Sprint("just the taints ", want), func(node *corev1.Node) bool {
		var got []string
		for _, taint := range node.Spec.Taints {
			got = append(got, taint.ToString())
		}
		return slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	})
}

func TestTaintsFollowTheAgentsNotices(t *testing.T) {
	takeTurn(t)
	cluster.StartController(t, harness.ControllerConfig{})
	cluster.CreateNode(t, "spot", func(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: "NoSchedule"}} })
	sim := startAgent(t, "spot")

	sim.RecommendRebalance()
	awaitTaints(t, "spot", "gpu:NoSchedule", rebalanceTaint)
	sim.InterruptSpot("stop", time.Now().Add(2*time.Minute))
	awaitTaints(t, "spot", "gpu:NoSchedule", rebalanceTaint, terminatingTaint)
	cluster.PatchNode(t, "spot", `{"spec":{"taints":[{"key":"disk","effect":"NoSchedule"}]}}`)
	awaitTaints(t, "spot", "disk:NoSchedule", rebalanceTaint, terminatingTaint)
	sim.Reset(cloudsim.AWSRebalance)
	awaitTaints(t, "spot", "disk:NoSchedule", terminatingTaint)
}

func TestOutOfServiceIsOptInAndOnlyWhileTheMachineIsOff(t *testing.T) {
	takeTurn(t)
	cluster.CreateNode(t, "off", terminating, func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: "node.cloudprovider.kubernetes.io/shutdown", Effect: "NoSchedule"}}
	})
	cluster.CreateNode(t, "partitioned", terminating)
	for _, name := range []string{"off", "partitioned"} {
		setCondition(t, name, corev1.NodeReady, corev1.ConditionUnknown)
	}
	// A node's taints are written in one patch, so each wait shows what was withheld too.
	controller := cluster.StartController(t, harness.ControllerConfig{})
	awaitTaints(t, "off", shutdownTaint, terminatingTaint)
	awaitTaints(t, "partitioned", terminatingTaint)
	controller.Kill()

	cluster.StartController(t, harness.ControllerConfig{Args: []string{"--out-of-service-taint", "--notice-taints=false"}})
	assert.Equal(t, "controller", awaitTaints(t, "off", shutdownTaint, outOfServiceTaint).Annotations[notice.AnnotationOutOfServiceHolders])
	awaitTaints(t, "partitioned")
	setCondition(t, "off", corev1.NodeReady, corev1.ConditionFalse)
	assert.Empty(t, awaitTaints(t, "off", shutdownTaint).Annotations)
}

func TestAKubeletsRoutineUpdateCostsNothing(t *testing.T) {
	takeTurn(t)
	cluster.CreateNode(t, "busy")
	cluster.CreateNode(t, "last")
	controller := cluster.StartController(t, harness.ControllerConfig{})
	const (
		passes     = `controller_runtime_reconcile_total{controller="taint",result="success"}`
		heartbeats = 20
	)
	setCondition(t, "last", notice.ConditionTerminating, corev1.ConditionTrue)
	awaitTaints(t, "last", terminatingTaint)
	for i := range heartbeats {
		cluster.PatchNode(t, "busy", fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":"2031-01-01T00:00:%02dZ"}]}}`, i), "status")
	}
	setCondition(t, "last", notice.ConditionTerminating, harness.Absent)
	awaitTaints(t, "last")

	count, err := controller.Metric(passes)
	require.NoError(t, err)
	assert.LessOrEqual(t, count, 2.0, "one pass to set the taint, and one to remove it")
}

// The next list shows the Node just as the cache last had it.
func TestATaintThatComesAndGoesWhileTheWatchIsDownIsPutBack(t *testing.T) {
	takeTurn(t)
	var watches harness.Watches
	var patched, down atomic.Bool
	patching, resume, up := make(chan struct{}), make(chan struct{}), make(chan struct{})
	kubeconfig := cluster.Proxy(t, cluster.ServiceAccountKubeconfig(t, v1alpha1.DefaultNamespace, v1alpha1.ControllerName),
		func(request *http.Request, send harness.Send) (*http.Response, error) {
			return watches.Meddle(request, func(request *http.Request) (*http.Response, error) {
				switch {
				case request.URL.Path == "/api/v1/nodes/spot" && patched.CompareAndSwap(false, true):
					close(patching)
					waitFor(t, resume)
				case request.URL.Path == "/api/v1/nodes" && down.Load():
					waitFor(t, up)
				}
				return send(request)
			})
		})
	cluster.CreateNode(t, "spot")
	cluster.StartController(t, harness.ControllerConfig{Args: []string{"--kubeconfig=" + kubeconfig}})

	setCondition(t, "spot", notice.ConditionTerminating, corev1.ConditionTrue)
	<-patching
	down.Store(true)
	watches.Expire(t)
	close(resume)
	awaitTaints(t, "spot", terminatingTaint)
	cluster.PatchNode(t, "spot", `{"metadata":{"labels":{"nodeherald.io/unschedulable":null}},"spec":{"taints":null}}`)
	close(up)
	awaitTaints(t, "spot", terminatingTaint)
}

func waitFor(t *testing.T, cue <-chan struct{}) {
	select {
	case <-cue:
	case <-t.Context().Done():
	}
}
