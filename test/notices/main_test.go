// Package notices_test runs the built herald-controller, under its shipped RBAC,
// against a real API server, to see what it does about notices.
// A controller serves the whole cluster, so the tests take turns.
package notices_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/internal/test/cloudsim"
	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

var cluster *harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(func(t harness.T) {
		cluster = harness.StartCluster(t)
		cluster.InstallController(t)
		if status := m.Run(); status != 0 {
			t.Errorf("the tests ended with status %d", status)
		}
	}))
}

// takeTurn empties the cluster after the test's processes have ended.
func takeTurn(t *testing.T) {
	t.Cleanup(func() {
		ctx, core := context.WithoutCancel(t.Context()), cluster.Client.CoreV1()
		assert.NoError(t, core.Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
		assert.NoError(t, core.Secrets(v1alpha1.DefaultNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
		assert.NoError(t, core.ConfigMaps(v1alpha1.DefaultNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	})
}

// startAgent gives an existing Node the built agent, on a simulated AWS.
func startAgent(t *testing.T, node string) *cloudsim.Sim {
	t.Helper()
	sim := cloudsim.Start(t)
	harness.StartAgent(t, harness.AgentConfig{
		NodeName: node, Host: harness.NewHost(t), Kubeconfig: cluster.NodeKubeconfig(t, node), Cloud: "aws", MetadataURL: sim.URL,
	})
	return sim
}

// setCondition plays any writer of conditions.
func setCondition(t *testing.T, node string, kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	t.Helper()
	condition := fmt.Sprintf(`{"type":%q,"status":%q,"lastTransitionTime":%q}`, kind, status, time.Now().UTC().Format(time.RFC3339))
	if status == harness.Absent {
		condition = fmt.Sprintf(`{"type":%q,"$patch":"delete"}`, kind)
	}
	cluster.PatchNode(t, node, `{"status":{"conditions":[`+condition+`]}}`, "status")
}

func terminating(node *corev1.Node) {
	node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: "Terminating", Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
}
