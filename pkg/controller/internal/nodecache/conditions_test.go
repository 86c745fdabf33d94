package nodecache

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

func TestOnlyNamedConditionsAreKeptAndEachCostsOneList(t *testing.T) {
	policy := &v1alpha1.RepairPolicy{}
	policy.Spec.Conditions = []v1alpha1.SickCondition{{Type: "KernelDeadlock"}, {Type: "Ready"}}
	policies := []*v1alpha1.RepairPolicy{policy}
	node := &corev1.Node{}
	node.Generation = 7
	node.Status.Conditions = []corev1.NodeCondition{{Type: "KernelDeadlock", Status: "True", Message: "long"}, {Type: "NTPProblem", Status: "True"}}

	var c Conditions
	early := c.Stripped(node, nil)
	assert.Empty(t, early.Status.Conditions)
	assert.True(t, c.Name(policies))
	assert.False(t, c.Shown(policy, []*corev1.Node{c.Stripped(early, nil)}), "it lost the condition the first time")

	listed := c.Stripped(node, nil)
	assert.Equal(t, []corev1.NodeCondition{{Type: "KernelDeadlock", Status: "True"}}, listed.Status.Conditions)
	assert.False(t, c.Name(nil))
	assert.False(t, c.Name(policies), "it is created again")
	assert.True(t, c.Shown(policy, []*corev1.Node{listed}))
}
