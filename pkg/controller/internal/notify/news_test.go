package notify

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

var noon = time.Date(2031, 3, 4, 12, 0, 0, 0, time.UTC)

// nodeWith returns a Node with one true condition, which is the agent's if there are notices.
func nodeWith(t *testing.T, name string, kind corev1.NodeConditionType, reason string, notices ...notice.Notice) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: kind, Status: corev1.ConditionTrue, Reason: reason, LastTransitionTime: metav1.NewTime(noon)}}
	if len(notices) > 0 {
		record, err := json.Marshal(notice.Record{Version: notice.RecordVersion, Notices: notices, Conditions: []corev1.NodeConditionType{kind}})
		require.NoError(t, err)
		node.Annotations = map[string]string{notice.AnnotationNotices: string(record)}
	}
	return node
}

func TestNodeNewsNamesItsCauseAndIsRepeatedOnlyForANewOne(t *testing.T) {
	var (
		spot       = notice.Notice{Source: notice.SourceAWSSpot, Effect: notice.EffectTerminate, Reason: notice.ReasonSpotInterruption, Deadline: noon.Add(time.Minute)}
		drill      = notice.Notice{Source: notice.SourceDrill, Effect: notice.EffectTerminate, Reason: notice.ReasonDrill}
		retirement = notice.Notice{ID: "a", Effect: notice.EffectTerminate, Scheduled: true, Reason: notice.ReasonInstanceRetirement, Deadline: noon.Add(time.Hour)}
		postponed  = notice.Notice{ID: "a", Effect: notice.EffectTerminate, Scheduled: true, Reason: notice.ReasonInstanceRetirement, Deadline: noon.Add(9 * time.Hour)}
	)
	terminating := func(notices ...notice.Notice) news {
		return nodeNews(nodeWith(t, "n", notice.ConditionTerminating, "TerminationRequested", notices...))[0]
	}
	maintenance := func(notices ...notice.Notice) news {
		return nodeNews(nodeWith(t, "n", notice.ConditionMaintenanceScheduled, "InstanceRetirement", notices...))[0]
	}
	assert.Equal(t, "TerminationRequested", terminating().Reason, "another writer's condition")
	assert.Equal(t, "InstanceRetirement", terminating(retirement).Reason)
	assert.Equal(t, "Drill", terminating(retirement, drill).Reason)
	assert.Equal(t, "SpotInterruption", terminating(drill, retirement, spot).Reason)
	assert.Equal(t, spot.Deadline, terminating(spot).Deadline)
	assert.Equal(t, retirement.Deadline, maintenance(spot, retirement).Deadline)

	assert.Equal(t, terminating(spot).ID, terminating(spot, retirement).ID)
	assert.NotEqual(t, terminating(drill).ID, terminating(drill, spot).ID)
	assert.NotEqual(t, maintenance(retirement).ID, maintenance(postponed).ID)
	assert.Empty(t, nodeNews(nodeWith(t, "n", notice.ConditionUpgradePending, "RebootRequired")))
}

func TestNoTimeFromANodeSpoilsABatch(t *testing.T) {
	beyond := time.Date(9999, 12, 31, 23, 0, 0, 0, time.FixedZone("", -2*3600))
	_, err := json.Marshal(newsOf("n", notice.Announcement{Time: beyond, Deadline: beyond}, "").Announcement)
	require.NoError(t, err)
}

func TestUpgradeNews(t *testing.T) {
	at := &metav1.MicroTime{Time: noon}
	for name, c := range map[string]struct {
		status v1alpha1.NodeUpgradeStatus
		want   notice.Topic
	}{
		"failed":        {v1alpha1.NodeUpgradeStatus{Phase: "Failed", Reason: "StepFailed", PhaseStartedAt: at}, notice.TopicNodeUpgradeFailed},
		"rebooted":      {v1alpha1.NodeUpgradeStatus{Phase: "Completed", Reason: "Succeeded", ReturnedAt: at}, notice.TopicNodeUpgraded},
		"steps ran":     {v1alpha1.NodeUpgradeStatus{Phase: "Completed", Reason: "Succeeded", CompletedAt: at}, notice.TopicNodeUpgraded},
		"old kernel":    {v1alpha1.NodeUpgradeStatus{Phase: "Completed", Reason: "UpgradeNotApplied", PhaseStartedAt: at, ReturnedAt: at}, notice.TopicNodeUpgradeFailed},
		"nothing to do": {status: v1alpha1.NodeUpgradeStatus{Phase: "Completed", Reason: "NothingToDo", CompletedAt: at}},
		"under way":     {status: v1alpha1.NodeUpgradeStatus{Phase: "Draining", PhaseStartedAt: at}},
	} {
		t.Run(name, func(t *testing.T) {
			upgrade := &v1alpha1.NodeUpgrade{Status: c.status}
			all := upgradeNews(upgrade)
			if c.want == "" {
				assert.Empty(t, all)
				return
			}
			require.Len(t, all, 1)
			assert.Equal(t, c.want, all[0].Topic)
			assert.Equal(t, noon, all[0].Time)
			assert.Equal(t, c.want == notice.TopicNodeUpgraded, all[0].stale(noon.Add(2*time.Hour)))
			upgrade.Status.Attempts++
			assert.NotEqual(t, all[0].ID, upgradeNews(upgrade)[0].ID, "another attempt")
		})
	}
}

func TestAPlanIsCompletedOnlyByWork(t *testing.T) {
	plan := &v1alpha1.UpgradePlan{}
	plan.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(noon)}}
	assert.Len(t, planNews(plan, noon, noon.Add(-time.Second)), 1)
	assert.Empty(t, planNews(plan, noon, noon.Add(-10*time.Minute)), "a node joined that needed nothing")
	assert.Empty(t, planNews(plan, noon, time.Time{}), "there never was work")
	assert.Empty(t, planNews(plan, noon.Add(2*time.Hour), noon), "it is long past")
}
