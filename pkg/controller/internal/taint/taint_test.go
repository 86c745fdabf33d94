package taint

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/internal/cordon"
)

func TestApply(t *testing.T) {
	type (
		conditions = map[corev1.NodeConditionType]corev1.ConditionStatus
		taints     = []corev1.Taint
	)
	var (
		terminating = corev1.Taint{Key: "nodeherald.io/terminating", Effect: "NoSchedule"}
		weaker      = corev1.Taint{Key: "nodeherald.io/terminating", Effect: "PreferNoSchedule"}
		rebalance   = corev1.Taint{Key: "nodeherald.io/rebalance-recommended", Effect: "PreferNoSchedule"}
		off         = corev1.Taint{Key: "node.cloudprovider.kubernetes.io/shutdown", Effect: "NoSchedule"}
		ours        = corev1.Taint{Key: "node.kubernetes.io/out-of-service", Value: "node-herald", Effect: "NoExecute"}
		theirs      = corev1.Taint{Key: "node.kubernetes.io/out-of-service", Value: "nodeshutdown", Effect: "NoExecute"}

		notices, fencing = Policy{Notices: true}, Policy{OutOfService: true}
		gone             = conditions{"Terminating": "True", "Ready": "Unknown"}
	)
	for name, c := range map[string]struct {
		policy               Policy
		conditions           conditions
		before, after        taints
		holders, wantHolders string
	}{
		"terminating":                   {policy: notices, conditions: conditions{"Terminating": "True"}, after: taints{terminating}},
		"another writer's False":        {policy: notices, conditions: conditions{"Terminating": "False"}, before: taints{terminating}},
		"our key with another effect":   {policy: notices, conditions: conditions{"Terminating": "True"}, before: taints{weaker}, after: taints{weaker, terminating}},
		"a hint":                        {policy: notices, conditions: conditions{"RebalanceRecommended": "True"}, after: taints{rebalance}},
		"maintenance and upgrades":      {policy: notices, conditions: conditions{"MaintenanceScheduled": "True", "UpgradePending": "True"}},
		"switched off":                  {conditions: gone, before: taints{terminating, off, rebalance, ours}, holders: "controller", after: taints{off}},
		"off, without the opt-in":       {policy: notices, conditions: gone, before: taints{off}, after: taints{off, terminating}},
		"off as announced":              {policy: fencing, conditions: gone, before: taints{off}, after: taints{off, ours}, wantHolders: "controller"},
		"off for maintenance":           {policy: fencing, conditions: conditions{"MaintenanceScheduled": "True", "Ready": "Unknown"}, before: taints{off}, after: taints{off, ours}, wantHolders: "controller"},
		"silent, but not known as off":  {policy: fencing, conditions: gone},
		"off with no notice":            {policy: fencing, conditions: conditions{"Ready": "Unknown"}, before: taints{off}, after: taints{off}},
		"the kubelet speaks again":      {policy: fencing, conditions: conditions{"Terminating": "True", "Ready": "False"}, before: taints{off, ours}, holders: "controller", after: taints{off}},
		"an operator's came first":      {policy: fencing, conditions: gone, before: taints{off, theirs}, after: taints{off, theirs}, wantHolders: "preexisting,controller"},
		"an operator's stays":           {policy: fencing, before: taints{theirs}, holders: "preexisting,controller", after: taints{theirs}},
		"a node claims the operator's":  {policy: fencing, before: taints{theirs}, holders: "controller", after: taints{theirs}},
		"the record is wiped while off": {policy: fencing, conditions: gone, before: taints{off, ours}, after: taints{off, ours}, wantHolders: "controller"},
		"the record is wiped when back": {policy: fencing, before: taints{ours}},
	} {
		t.Run(name, func(t *testing.T) {
			node := &corev1.Node{Spec: corev1.NodeSpec{Taints: c.before}}
			if c.holders != "" {
				node.Annotations = map[string]string{notice.AnnotationOutOfServiceHolders: c.holders}
			}
			for kind, status := range c.conditions {
				node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: kind, Status: status})
			}
			assert.Equal(t, !slices.Equal(c.before, c.after) || c.holders != c.wantHolders || c.conditions["Terminating"] == "True", c.policy.Concerns(node))
			c.policy.Apply(node)
			assert.ElementsMatch(t, c.after, node.Spec.Taints)
			assert.Equal(t, c.wantHolders, node.Annotations[notice.AnnotationOutOfServiceHolders])

			assert.False(t, c.policy.Concerns(node), "a second pass writes")

			cordon.LiftAll(node)
			assert.NotContains(t, node.Spec.Taints, ours, "after a clean-up")
		})
	}
}
