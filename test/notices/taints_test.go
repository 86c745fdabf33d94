package notices_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/internal/test/cloudsim"
	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/notice"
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
	controller.WaitForMetric(t, passes, 2)
	for i := range heartbeats {
		cluster.PatchNode(t, "busy", fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":"2031-01-01T00:00:%02dZ"}]}}`, i), "status")
	}
	setCondition(t, "last", notice.ConditionTerminating, corev1.ConditionTrue)
	awaitTaints(t, "last", terminatingTaint)
	setCondition(t, "last", notice.ConditionTerminating, harness.Absent)
	awaitTaints(t, "last")

	count, err := controller.Metric(passes)
	require.NoError(t, err)
	assert.LessOrEqual(t, count, 2.0+4, "one pass for each Node, and one for each of four real changes")
}
