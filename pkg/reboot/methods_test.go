package reboot_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/node-herald/node-herald/internal/test/logindsim"
	"github.com/node-herald/node-herald/pkg/reboot"
)

// onEachOtherMethod gives the words with which the method gets under way. The host has no program to run.
func onEachOtherMethod(t *testing.T, test func(t *testing.T, root string, method []string, underWay string)) {
	t.Parallel()
	for underWay, method := range map[string][]string{
		"Signalled systemd":       {"--method=signal"},
		`has no program "reboot"`: {"--method=command", "--", "reboot"},
	} {
		t.Run(method[0], func(t *testing.T) {
			t.Parallel()
			test(t, newHost(t), method, underWay)
		})
	}
}

func TestEveryMethodWaitsOutABlockingLock(t *testing.T) {
	onEachOtherMethod(t, func(t *testing.T, root string, method []string, underWay string) {
		logind := logindsim.Start(t, root)
		defer startInit(t, root, "systemd")()
		logind.Inhibit(aptLock)
		reader, writer := io.Pipe()
		go func() {
			defer writer.Close()
			reboot.Main(t.Context(), valid(root, method...), writer, writer)
		}()
		output := bufio.NewReader(reader)
		line, _ := output.ReadString('\n')
		assert.Regexp(t, `^Waiting until \S+Z for the inhibitor lock of APT \(installing\)\.\n$`, line)
		logind.Inhibit(passableLocks...)
		rest, _ := io.ReadAll(output)
		assert.Contains(t, string(rest), underWay)
		assert.Zero(t, logind.Reboots())
	})
}

func TestNoMethodPassesALockOrADoubt(t *testing.T) {
	onEachOtherMethod(t, func(t *testing.T, root string, method []string, _ string) {
		logind, end := logindsim.Start(t, root), startInit(t, root, "systemd")
		logind.Inhibit(aptLock)
		expect(t, append(valid(root, notAfter(5*time.Second)), method...), 1, "lock of APT (installing) blocked the reboot until")
		logind.AnswerList(func() ([]logindsim.Inhibitor, *dbus.Error) {
			return nil, dbus.NewError("org.freedesktop.DBus.Error.AccessDenied", []any{"Rejected send message"})
		})
		expect(t, valid(root, method...), 1, "cannot tell whether a program blocks shutdown")
		assert.Equal(t, syscall.SIGKILL, end())
	})
}

func TestAHostWithoutLogindHasNoLocks(t *testing.T) {
	for name, prepare := range map[string]func(t *testing.T, root string){
		"no bus":    func(*testing.T, string) {},
		"no logind": func(t *testing.T, root string) { logindsim.Start(t, root).Resign(t) },
		"a dead bus": func(t *testing.T, root string) {
			require.NoError(t, os.MkdirAll(filepath.Dir(root+logindsim.Socket), 0o755))
			// A listener that is closed would live on for a moment in a child that another test forks.
			require.NoError(t, syscall.Mknod(root+logindsim.Socket, syscall.S_IFSOCK|0o600, 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachOtherMethod(t, func(t *testing.T, root string, method []string, underWay string) {
				prepare(t, root)
				defer startInit(t, root, "systemd")()
				_, output := run(t.Context(), valid(root, method...))
				assert.Contains(t, output, underWay)
			})
		})
	}
}
