package hostfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/node-herald/node-herald/internal/test/harness"
)

func TestLinksResolveInsideTheRootAndNothingEscapes(t *testing.T) {
	host := harness.NewHost(t)
	root := Root{host.Root}
	secret := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(secret, []byte("outside"), 0o600))
	host.Write(t, "/run/marker", "inside")
	host.Link(t, "/var/run", "/run")
	host.Link(t, "/absolute", secret)
	host.Link(t, "/relative", strings.Repeat("../", 20)+secret)
	host.Link(t, "/loop", "/loop")

	content, err := root.ReadFile("/var/run/marker")
	require.NoError(t, err)
	assert.Equal(t, "inside", string(content))
	for _, path := range []string{"/absolute", "/relative", strings.Repeat("/..", 20) + secret, "/run/marker/below"} {
		_, err := root.ReadFile(path)
		require.ErrorIs(t, err, fs.ErrNotExist, path)
	}
	_, err = root.Exists("/loop")
	assert.Error(t, err, "a loop is not the same as absent")
}

func TestOddFilesNeitherHangNorFillMemory(t *testing.T) {
	host := harness.NewHost(t)
	require.NoError(t, syscall.Mkfifo(host.Path("/fifo"), 0o600))
	_, err := Root{host.Root}.ReadFile("/fifo")
	require.ErrorContains(t, err, "not a regular file")

	host.Write(t, "/big", strings.Repeat("x", MaxFileBytes+1))
	content, err := Root{host.Root}.ReadFile("/big")
	require.ErrorIs(t, err, ErrTooLarge)
	assert.Len(t, content, MaxFileBytes)
}

func TestWatchFollowsFoldersThatComeAndGo(t *testing.T) {
	host := harness.NewHost(t)
	root := Root{host.Root}
	const marker = "/run/a/b/marker"
	seen := make(chan bool, 1000)
	go func() {
		assert.NoError(t, root.Watch(t.Context(), []Interest{{Paths: []string{marker}, Notify: func() {
			present, _ := root.Exists(marker)
			seen <- present
		}}}))
	}()
	await := func(want bool) {
		for timeout := time.After(harness.Patience); ; {
			select {
			case present := <-seen:
				if present == want {
					return
				}
			case <-timeout:
				require.FailNow(t, "no notification", "want present=%v", want)
			}
		}
	}
	for range 20 {
		await(false)
		host.Write(t, marker, "")
		await(true)
		host.Remove(t, "/run/a")
	}
}
