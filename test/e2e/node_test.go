//go:build e2e

package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/node-herald/node-herald/internal/test/cloudsim"
	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/internal/test/logindsim"
)

const (
	nodeName   = "node-1"
	bootIDFile = "/proc/sys/kernel/random/boot_id"
)

// node is a cluster of one node, whose host is the sandbox.
type node struct {
	*harness.Cluster
	cloud  *cloudsim.Sim
	logind *logindsim.Logind

	owner   *testing.T
	kubelet *harness.Process
}

func startNode(t *testing.T) *node {
	prepareHost(t)
	harness.StartProcess(t, nil, "containerd", "--config="+harness.RepoPath(t, "testdata", "containerd.toml"))
	n := &node{
		Cluster: harness.StartCluster(t, harness.AllAdmissionPlugins, "--kubelet-preferred-address-types=InternalIP"),
		cloud:   cloudsim.Start(t), logind: logindsim.Start(t, "/"), owner: t,
	}
	serveAPIService(t, n.Cluster)
	for _, name := range []string{"kube-controller-manager", "kube-scheduler"} {
		harness.StartProcess(t, nil, name, "--kubeconfig="+n.Kubeconfig, "--leader-elect=false", "--secure-port=0")
	}
	network, err := os.ReadFile(harness.RepoPath(t, "testdata", "network.conflist"))
	require.NoError(t, err)
	write(t, "/etc/cni/net.d/network.conflist", string(network))
	harness.Eventually(t, "containerd", func() error { return exec.Command("ctr", "version").Run() })
	for _, archive := range []string{writeToolsImage(t), harness.RepoPath(t, "herald.tar")} {
		run(t, "ctr", "--namespace=k8s.io", "images", "import", "--snapshotter=native", archive)
	}

	n.writeKubeadmCredentials(t)
	n.startKubelet()
	n.WaitForCondition(t, nodeName, corev1.NodeReady, corev1.ConditionTrue)
	harness.Eventually(t, "the default ServiceAccount", func() error {
		_, err := n.Client.CoreV1().ServiceAccounts("default").Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return n
}

// writeKubeadmCredentials includes the absolute link that a kubelet moves when it renews its certificate.
func (n *node) writeKubeadmCredentials(t *testing.T) {
	const current, dated = "/var/lib/kubelet/pki/kubelet-client-current.pem", "/var/lib/kubelet/pki/kubelet-client-2026-01-01-00-00-00.pem"
	pair := n.Authority.IssueNode(t, harness.Day, nodeName)
	write(t, dated, string(pair.Certificate)+string(pair.Key))
	require.NoError(t, os.Symlink(dated, current))
	write(t, "/etc/kubernetes/kubelet.conf", string(harness.EncodeKubeconfig(t,
		&clientcmdapi.Cluster{Server: n.URL, CertificateAuthorityData: n.Authority.PEM},
		&clientcmdapi.AuthInfo{ClientCertificate: current, ClientKey: current})))
}

func (n *node) startKubelet() {
	n.kubelet = harness.StartProcess(n.owner, nil, "kubelet", "--config="+harness.RepoPath(n.owner, "testdata", "kubelet.yaml"),
		"--kubeconfig=/etc/kubernetes/kubelet.conf", "--node-ip="+nodeAddress)
}

// reboot kills the kubelet and every container, clears the marker from /run, and starts the kubelet under
// a new boot ID. A container's own /proc goes on showing the first boot's.
func (n *node) reboot(t *testing.T) (bootID string) {
	n.kubelet.Kill()
	harness.Eventually(t, "every container to end", func() error {
		var running []string
		for line := range strings.Lines(run(t, "ctr", "--namespace=k8s.io", "tasks", "list")) {
			if fields := strings.Fields(line); len(fields) == 3 && fields[2] == "RUNNING" {
				running = append(running, fields[0])
				_ = exec.Command("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", fields[0]).Run() // It may just have ended.
			}
		}
		if len(running) > 0 {
			return fmt.Errorf("%v still run", running)
		}
		return nil
	})
	require.NoError(t, os.RemoveAll(harness.RebootRequired))

	bootID = string(uuid.NewUUID())
	file := filepath.Join("/var/lib/e2e", bootID)
	write(t, file, bootID+"\n")
	require.NoError(t, syscall.Mount(file, bootIDFile, "", syscall.MS_BIND, ""))
	n.startKubelet()
	return bootID
}

// step runs one part of the story. A failure shows the cluster's state, and ends the story.
func (n *node) step(name string, body func(*testing.T)) {
	if n.owner.Run(name, body) {
		return
	}
	for _, args := range []string{
		"get nodes,nodeupgrades --output=yaml", "get pods --all-namespaces", "get events --all-namespaces",
		"logs --namespace=node-herald --selector=app.kubernetes.io/part-of=node-herald --prefix --tail=40",
	} {
		output, _ := n.TryKubectl(n.owner, "", strings.Fields(args)...)
		n.owner.Logf("kubectl %s:\n%s", args, output)
	}
	n.owner.FailNow()
}

func (n *node) apply(t *testing.T, file string) {
	t.Helper()
	n.Kubectl(t, "apply", "--filename="+harness.RepoPath(t, "testdata", file))
}

// await waits until kubectl get prints want for a JSONPath.
func (n *node) await(t *testing.T, object, path, want string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%s of %s to be %q", path, object, want), func() error {
		got, err := n.TryKubectl(t, "", append([]string{"get", "--output=jsonpath=" + path}, strings.Fields(object)...)...)
		if err == nil && got != want {
			err = fmt.Errorf("it is %q", got)
		}
		return err
	})
}

// record returns a function that gives every version of the Node from this call until its own.
func (n *node) record(t *testing.T) func() []*corev1.Node {
	versions := []*corev1.Node{n.Node(t, nodeName)}
	return func() []*corev1.Node {
		last := n.Node(t, nodeName).ResourceVersion
		watch, err := n.Client.CoreV1().Nodes().Watch(t.Context(), metav1.ListOptions{ResourceVersion: versions[0].ResourceVersion})
		require.NoError(t, err)
		defer watch.Stop()
		for versions[len(versions)-1].ResourceVersion != last {
			event := <-watch.ResultChan()
			require.IsType(t, &corev1.Node{}, event.Object)
			versions = append(versions, event.Object.(*corev1.Node))
		}
		return versions
	}
}
