package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
)

// RebootRequired is Debian's marker.
const RebootRequired = "/run/reboot-required"

const bootIDPath = "/proc/sys/kernel/random/boot_id"

// Host is a temporary host root.
type Host struct{ Root string }

// NewHost returns a copy of the tree testdata/hosts/minimal, booted a day ago.
func NewHost(t T) Host {
	t.Helper()
	return NewHostFrom(t, "minimal")
}

// NewHostFrom returns a copy of the tree testdata/hosts/NAME, booted a day ago.
func NewHostFrom(t T, name string) Host {
	t.Helper()
	h := Host{Root: t.TempDir()}
	Must(t, os.CopyFS(h.Root, os.DirFS(RepoPath(t, "testdata", "hosts", name))))
	Must(t, os.MkdirAll(h.Path("/run"), 0o755))
	h.Boot(t, time.Now().Add(-Day))
	return h
}

// Path returns where a path of the host is on this machine.
func (h Host) Path(path string) string { return filepath.Join(h.Root, path) }

// Write replaces a file in one step, creating its folders.
func (h Host) Write(t T, path, content string) {
	t.Helper()
	h.replace(t, path, func(temporary string) error { return os.WriteFile(temporary, []byte(content), 0o644) })
}

// Link replaces path with a symbolic link in one step.
func (h Host) Link(t T, path, target string) {
	t.Helper()
	h.replace(t, path, func(temporary string) error { return os.Symlink(target, temporary) })
}

func (h Host) replace(t T, path string, create func(string) error) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(h.Path(path)), 0o755))
	temporary := h.Path(".new-" + string(uuid.NewUUID()))
	Must(t, create(temporary))
	Must(t, os.Rename(temporary, h.Path(path)))
}

// Remove removes a file or a tree.
func (h Host) Remove(t T, path string) {
	t.Helper()
	Must(t, os.RemoveAll(h.Path(path)))
}

// Boot gives the host a new boot ID and boot time, and returns the ID. It leaves /run as it is.
func (h Host) Boot(t T, at time.Time) string {
	t.Helper()
	id := string(uuid.NewUUID())
	h.Write(t, "/proc/stat", fmt.Sprintf("cpu  1 0 1 1 0 0 0 0 0 0\nbtime %d\nprocesses 1\n", at.Unix()))
	h.Write(t, bootIDPath, id+"\n")
	return id
}

// BootID returns the current boot's ID.
func (h Host) BootID(t T) string {
	t.Helper()
	content, err := os.ReadFile(h.Path(bootIDPath))
	Must(t, err)
	return string(content[:len(content)-1])
}
