package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

func TestTheDaemonSetIsAdmittedAndConfined(t *testing.T) {
	t.Parallel()
	cluster.Kubectl(t, "apply", "--warnings-as-errors", "-k", harness.RepoPath(t, "manifests"))
	daemonSet, err := cluster.Client.AppsV1().DaemonSets("node-herald").Get(t.Context(), "herald-agent", metav1.GetOptions{})
	require.NoError(t, err)
	pod := daemonSet.Spec.Template.Spec
	_, err = cluster.Client.CoreV1().Pods("node-herald").Create(t.Context(),
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "agent"}, Spec: pod}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.NoError(t, err)

	assert.True(t, pod.HostNetwork)
	assert.False(t, *pod.AutomountServiceAccountToken)
	assert.Equal(t, "system-node-critical", pod.PriorityClassName)
	assert.Equal(t, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, pod.Tolerations)
	container := pod.Containers[0]
	assert.True(t, *container.SecurityContext.ReadOnlyRootFilesystem)
	assert.Equal(t, &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}, container.SecurityContext.Capabilities)
	assert.EqualValues(t, notice.DefaultAgentPort, container.Ports[0].ContainerPort)
	for _, volume := range pod.Volumes {
		for _, mount := range container.VolumeMounts {
			assert.True(t, mount.Name != volume.Name || mount.ReadOnly || volume.EmptyDir != nil, mount.Name)
		}
	}
}
