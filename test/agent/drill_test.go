package agent_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/internal/test/cloudsim"
	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

// drill asks for a drill whose deadline is now, and returns the agent's refusal.
func (m *machine) drill(id string, effect notice.Effect, length time.Duration) string {
	m.t.Helper()
	request, err := json.Marshal(notice.Drill{ID: id, Effect: effect, Deadline: time.Now(), ExpiresAt: time.Now().Add(length)})
	require.NoError(m.t, err)
	m.annotate(notice.AnnotationDrill, string(request))
	var reply notice.DrillReply
	m.awaitNode("a reply to the drill", func(node *corev1.Node) bool {
		reply = notice.DrillReply{}
		return json.Unmarshal([]byte(node.Annotations[notice.AnnotationDrillReply]), &reply) == nil && reply.ID == id
	})
	return reply.Refusal
}

func TestADrillDrainsApprovesNothingAndExpires(t *testing.T) {
	m := newMachine(t, "azure", "--drain", "--approve-azure-events").start()
	m.sim.ScheduleAzureEvents(cloudsim.AzureEvent{ID: "same-id", Type: "SpotRebalanceRecommendation", NotBefore: time.Now().Add(time.Minute)})
	require.Empty(t, m.drill("same-id", notice.EffectReboot, time.Minute))
	assert.EqualValues(t, notice.ReasonDrill, m.await(maintenance, corev1.ConditionTrue).Reason)
	assert.Contains(t, m.awaitEvent(m.node(), notice.ReasonDrained), "Drill")

	m.drill("short", notice.EffectReboot, 2*time.Second)
	m.await(maintenance, harness.Absent)
	m.awaitCordon(false)
	assert.Empty(t, m.sim.AzureApprovals())

	cluster.Kubectl(t, "annotate", "node", m.name, notice.AnnotationDrill+"-")
	m.awaitNode("no reply", func(node *corev1.Node) bool { return node.Annotations[notice.AnnotationDrillReply] == "" })
}

func TestARefusedTerminateDrillNeverStarts(t *testing.T) {
	m := newMachine(t, "none").start()
	assert.Contains(t, m.drill("first", notice.EffectTerminate, time.Minute), "--allow-terminate-drills")
	m.config.Args = []string{"--allow-terminate-drills"}
	m.start().assertOnly()

	assert.Empty(t, m.drill("second", notice.EffectTerminate, time.Minute))
	assert.Contains(t, m.await(terminating, corev1.ConditionTrue).Message, "Drill")
}
