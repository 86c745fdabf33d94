package reboot

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProgramIsLookedUpAsTheHostSeesIt(t *testing.T) {
	root := t.TempDir()
	for path, mode := range map[string]os.FileMode{"nix/store/x/bin/restart": 0o755, "usr/bin/restart": 0o644, "usr/bin/halt": 0o755, "sbin/halt": 0o755} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, path), nil, mode))
	}
	require.NoError(t, os.MkdirAll(filepath.Join(root, "run/current-system"), 0o755))
	require.NoError(t, os.Symlink("/nix/store/x", filepath.Join(root, "run/current-system/sw")))
	require.NoError(t, os.Symlink("/bin/sh", filepath.Join(root, "usr/bin/sh")))

	for name, want := range map[string]string{"restart": "/run/current-system/sw/bin/restart", "halt": "/usr/bin/halt", "opt/x": "/opt/x"} {
		path, err := Request{HostRoot: root}.findOnHost(name)
		require.NoError(t, err)
		assert.Equal(t, want, path)
	}
	_, err := Request{HostRoot: root}.findOnHost("sh")
	assert.ErrorContains(t, err, `the host has no program "sh"`, "a link must not lead out of the host")
}
