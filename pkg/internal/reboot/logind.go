package reboot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/node-herald/node-herald/pkg/internal/text"
)

const (
	busSocket     = "/run/dbus/system_bus_socket"
	logindName    = "org.freedesktop.login1"
	logindPath    = "/org/freedesktop/login1"
	logindManager = "org.freedesktop.login1.Manager"

	errInhibited  = "org.freedesktop.login1.BlockedByInhibitorLock"
	errInProgress = "org.freedesktop.login1.OperationInProgress"
	errNoReply    = "org.freedesktop.DBus.Error.NoReply"

	// busTimeout is what D-Bus clients usually allow a call.
	busTimeout     = 25 * time.Second
	inhibitedPause = 2 * time.Second

	otherMethods = "set the plan's reboot.method to Signal or Command"
)

// askLogind waits out inhibitor locks, which a package manager holds while it works.
func (r Request) askLogind(ctx context.Context, out io.Writer) error {
	bus, err := connect(ctx, filepath.Join(r.HostRoot, busSocket))
	if err != nil {
		return fmt.Errorf("cannot reach the system bus: %w; on a host without one, %s", err, otherMethods)
	}
	defer bus.Close()
	logind := bus.Object(logindName, logindPath)

	var blockedBy string
	for {
		if err := r.mayAsk(ctx); err != nil {
			if blockedBy != "" {
				return fmt.Errorf("%s blocked the reboot; %w", blockedBy, err)
			}
			return err
		}
		// Reboot, unlike systemctl, never turns into a soft reboot or a kexec. false forbids a password prompt.
		err := call(ctx, logind, "Reboot", false).Err
		var reply dbus.Error
		switch {
		case err == nil:
			fmt.Fprintln(out, "logind accepted the reboot.")
			return nil
		case !errors.As(err, &reply), reply.Name == errNoReply, reply.Name == errInProgress:
			return fmt.Errorf("logind did not confirm (%s): %w", text.Line(err.Error(), maxQuotedBytes), ErrUnconfirmed)
		case reply.Name != errInhibited:
			return fmt.Errorf("logind did not take the reboot: %s (%s); see `journalctl -u systemd-logind` on the host, or %s",
				text.Line(reply.Error(), maxQuotedBytes), reply.Name, otherMethods)
		}
		if holders := blockers(ctx, logind); holders != blockedBy {
			blockedBy = holders
			fmt.Fprintf(out, "Waiting for %s.\n", blockedBy)
		}
		select {
		case <-ctx.Done():
		case <-time.After(inhibitedPause):
		}
	}
}

// connect bounds the handshake, which the library would wait on for ever.
func connect(ctx context.Context, socket string) (*dbus.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	bus, err := dbus.Dial("unix:path=" + dbus.EscapeBusAddressValue(socket))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { bus.Close() })()
	if err = bus.Auth(nil); err == nil {
		err = bus.Hello()
	}
	if err != nil {
		bus.Close()
		return nil, fmt.Errorf("%s: %w", socket, err)
	}
	return bus, nil
}

func call(ctx context.Context, logind dbus.BusObject, method string, args ...any) *dbus.Call {
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	return logind.CallWithContext(ctx, logindManager+"."+method, 0, args...)
}

// blockers names who holds the locks, which logind's refusal does not.
func blockers(ctx context.Context, logind dbus.BusObject) string {
	var locks []struct {
		What, Who, Why, Mode string
		UID, PID             uint32
	}
	_ = call(ctx, logind, "ListInhibitors").Store(&locks) // Without the list there are only no names.
	var holders []string
	for _, lock := range locks {
		if lock.Mode == "block" && slices.Contains(strings.Split(lock.What, ":"), "shutdown") {
			holders = append(holders, fmt.Sprintf("%s (%s)", lock.Who, lock.Why))
		}
	}
	if len(holders) == 0 {
		return "an inhibitor lock"
	}
	return "the inhibitor lock of " + text.Line(strings.Join(holders, ", "), maxQuotedBytes)
}
