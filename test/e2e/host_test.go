//go:build e2e

package e2e_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/node-herald/node-herald/internal/test/harness"
)

// These addresses exist only in the sandbox's network namespace. The kubelet refuses one on loopback.
const (
	nodeAddress       = "192.0.2.1"
	apiServiceAddress = "198.51.100.1"
)

const (
	toolsImage = "localhost/tools:e2e"
	cniPlugins = "/usr/lib/cni"
)

// prepareHost covers this machine's state and sockets with empty folders, and gives the sandbox a network.
func prepareHost(t *testing.T) {
	require.NoError(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	require.NoError(t, syscall.Mount("proc", "/proc", "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""))
	for _, dir := range []string{"/boot", "/etc", "/run", "/var/lib", "/var/log", "/opt", "/usr/libexec"} {
		require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755"), dir)
	}
	require.NoError(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED, ""))
	require.NoError(t, syscall.Sethostname([]byte(nodeName)))
	require.NoError(t, os.Mkdir("/var/lib/e2e", 0o755))
	t.Setenv("TMPDIR", "/var/lib/e2e")

	for path, content := range map[string]string{
		"/etc/os-release":  "ID=debian\nVERSION_ID=12\nPRETTY_NAME=\"End-to-end test\"\n",
		"/etc/passwd":      "root:x:0:0::/:/bin/sh\n",
		"/etc/group":       "root:x:0:\n",
		"/etc/hosts":       "127.0.0.1 localhost\n",
		"/etc/resolv.conf": "",
		"/etc/machine-id":  strings.Repeat("e2", 16) + "\n",
	} {
		write(t, path, content)
	}
	for _, line := range []string{
		"link set lo up",
		"address add " + apiServiceAddress + "/32 dev lo",
		"link add name uplink up type veth peer name nowhere",
		"link set nowhere up",
		"address add " + nodeAddress + "/24 dev uplink",
	} {
		run(t, "ip", strings.Fields(line)...)
	}
}

// write makes a file that only root can read, as a kubelet's key is.
func write(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// serveAPIService does kube-proxy's job for the one Service that pods need.
func serveAPIService(t *testing.T, cluster *harness.Cluster) {
	listener, err := net.Listen("tcp", apiServiceAddress+":443")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // Either end may hang up.
		to.Close()
	}
	go func() {
		for {
			pod, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", strings.TrimPrefix(cluster.URL, "https://")); err == nil {
				go relay(server, pod)
				go relay(pod, server)
			} else {
				pod.Close()
			}
		}
	}()
}

// writeToolsImage returns an archive of busybox, for pod sandboxes, workloads and steps.
func writeToolsImage(t *testing.T) string {
	path, err := exec.LookPath("busybox")
	require.NoError(t, err)
	busybox, err := os.ReadFile(path)
	require.NoError(t, err)
	layer := tarOf(t, map[string][]byte{"bin/sh": busybox, "bin/sleep": busybox, "bin/chroot": busybox})
	archive := filepath.Join(t.TempDir(), "tools.tar")
	write(t, archive, string(tarOf(t, map[string][]byte{
		"layer.tar":     layer,
		"manifest.json": fmt.Appendf(nil, `[{"Config": "image.json", "Layers": ["layer.tar"], "RepoTags": [%q]}]`, toolsImage),
		"image.json": fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "config": {"Cmd": ["/bin/sleep", "1d"]},
			"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, runtime.GOARCH, sha256.Sum256(layer)),
	})))
	return archive
}

func tarOf(t *testing.T, files map[string][]byte) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for name, content := range files {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := writer.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return archive.Bytes()
}
