package run

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/workload"
)

func TestWhichDrainedNodeKeepsTheLastReadyPod(t *testing.T) {
	web, mail := workload.Ref{Name: "web"}, workload.Ref{Name: "mail"}
	draining := func(cordoned time.Duration, moved ...v1alpha1.MovedWorkload) v1alpha1.NodeUpgradeStatus {
		return v1alpha1.NodeUpgradeStatus{
			Phase: v1alpha1.PhaseDraining, Attempt: &v1alpha1.Attempt{},
			Claim: &v1alpha1.Claim{Slot: true, CordonedAt: fleet.Micro(epoch.Add(cordoned)), Recovery: &v1alpha1.Recovery{Workloads: moved}},
		}
	}
	rebooting, timedOut := draining(time.Second), draining(time.Second)
	rebooting.Phase, timedOut.Attempt.Repair = v1alpha1.PhaseRebooting, &v1alpha1.RepairAttempt{Undrained: true}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "other"}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for name, c := range map[string]struct {
		other v1alpha1.NodeUpgradeStatus
		stays bool
	}{
		"cordoned earlier":           {draining(-time.Second), false},
		"cordoned later":             {draining(time.Second, v1alpha1.MovedWorkload{WorkloadReference: web}), true},
		"has left it behind":         {rebooting, false},
		"goes on to a repair":        {timedOut, false},
		"has given up on it":         {draining(time.Second, v1alpha1.MovedWorkload{WorkloadReference: web, Unreplaced: "No room."}), false},
		"has given up on a neighbor": {draining(time.Second, v1alpha1.MovedWorkload{WorkloadReference: mail, Unreplaced: "No room."}), true},
	} {
		own := draining(0)
		r := round{status: &own, Observed: &Observed{
			Node: &corev1.Node{}, Nodes: []*corev1.Node{node},
			Busy: []*v1alpha1.NodeUpgrade{{Spec: v1alpha1.NodeUpgradeSpec{NodeName: node.Name}, Status: c.other}},
		}}
		assert.Equal(t, c.stays, r.stays(node.Name, web), name)
	}
}
