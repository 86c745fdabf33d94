package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

func TestRebootMarkers(t *testing.T) {
	m := newMachine(t, "none").start()
	assert.Equal(t, "NoUpgradePending", m.await(upgrade, corev1.ConditionFalse).Reason)

	m.host.Write(t, harness.RebootRequired, "")
	assert.Equal(t, "RebootRequired", m.await(upgrade, corev1.ConditionTrue).Reason)
	cluster.WaitForEvent(t, m.name, "RebootRequired")

	cluster.PatchNode(t, m.name, `{"status":{"conditions":[{"type":"UpgradePending","lastTransitionTime":"2020-01-02T03:04:05Z"}]}}`, "status")
	m.host.Write(t, harness.RebootRequired+".pkgs", "linux-base\nlibc6\nlinux-base\n")
	node := m.awaitNode("the packages", func(node *corev1.Node) bool {
		return strings.Contains(harness.Condition(node, upgrade).Message, "libc6, linux-base")
	})
	assert.Equal(t, 2020, harness.Condition(node, upgrade).LastTransitionTime.Year(), "the time moves only with the status")

	m.host.Remove(t, harness.RebootRequired)
	assert.Greater(t, m.await(upgrade, corev1.ConditionFalse).LastTransitionTime.Year(), 2020)

	m.host.Write(t, "/run/reboot-needed", "reboot")
	assert.Contains(t, m.await(upgrade, corev1.ConditionTrue).Message, "/run/reboot-needed")
}

func TestAnUnmountedHostIsUnknown(t *testing.T) {
	m := newMachine(t, "none")
	m.host.Write(t, harness.RebootRequired, "")
	m.host.Link(t, "/etc/os-release", "/usr/lib/os-release") // This machine's own must not be found.
	condition := m.launch().await(upgrade, corev1.ConditionUnknown)
	assert.Equal(t, "HostUnreadable", condition.Reason)
	assert.Contains(t, condition.Message, "--host-root")
	m.agent.WaitUntilUnready(t, "the host is not mounted")

	m.host.Write(t, "/usr/lib/os-release", "ID=example\n")
	m.await(upgrade, corev1.ConditionTrue)
}

func TestTheEchoComesWithAReadBegunAfterTheNonce(t *testing.T) {
	m := newMachine(t, "none")
	// inotify cannot see a link further up the path being changed, so only a new read finds the marker.
	m.host.Write(t, "/volumes/clean/unrelated", "")
	m.host.Write(t, "/volumes/pending/reboot-required", "")
	m.host.Link(t, "/volumes/current", "clean")
	m.host.Remove(t, "/run")
	m.host.Link(t, "/run", "/volumes/current")
	m.start().assertOnly()

	m.host.Link(t, "/volumes/current", "pending")
	node := m.settle()
	assert.Equal(t, corev1.ConditionTrue, harness.Condition(node, upgrade).Status)
	assert.Equal(t, m.host.BootID(t), notice.FreshnessOf(node).BootID)

	m.agent.Kill()
	m.host.Link(t, "/volumes/current", "clean")
	bootID := m.host.Boot(t, time.Now())
	node = m.launch().awaitNode("an echo from the new boot", func(node *corev1.Node) bool { return notice.FreshnessOf(node).BootID == bootID })
	assert.Equal(t, corev1.ConditionFalse, harness.Condition(node, upgrade).Status)

	cluster.PatchNode(t, m.name, `{"metadata":{"annotations":{"nodeherald.io/freshness-request":null}}}`)
	m.awaitNode("no echo", func(node *corev1.Node) bool { return node.Annotations[notice.AnnotationFreshnessReply] == "" })
}

func TestKubeadmCredentialsAreFoundAndFollowed(t *testing.T) {
	m := newMachine(t, "gcp")
	const current = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	rotate := func(file string, lifetime time.Duration) {
		pair := cluster.Authority.IssueNode(t, lifetime, m.name)
		m.host.Write(t, file, string(pair.Certificate)+string(pair.Key))
		m.host.Link(t, current, file)
	}
	m.host.Write(t, "/etc/kubernetes/pki/ca.crt", string(cluster.Authority.PEM))
	m.host.Write(t, "/etc/kubernetes/kubelet.conf", string(harness.EncodeKubeconfig(t,
		&clientcmdapi.Cluster{Server: cluster.URL, CertificateAuthority: "pki/ca.crt"},
		&clientcmdapi.AuthInfo{ClientCertificate: current, ClientKey: current})))
	m.config.Kubeconfig = ""

	const lifetime = 12 * time.Second
	expiry := time.Now().Add(lifetime + time.Second)
	rotate("/var/lib/kubelet/pki/kubelet-client-1.pem", lifetime)
	m.start()
	rotate("/var/lib/kubelet/pki/kubelet-client-2.pem", harness.Day)
	<-time.After(time.Until(expiry))

	m.sim.Preempt()
	m.await(terminating, corev1.ConditionTrue)
	m.assertOnly(terminating)
}
