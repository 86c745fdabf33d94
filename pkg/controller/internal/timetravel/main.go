// Command timetravel is herald-controller on a clock that tests move. It is never shipped.
//
// The clock runs at the usual speed, ahead of the real one by the duration in
// the file that $CLOCK_OFFSET_FILE names.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/node-herald/node-herald/pkg/controller/internal/daemon"
)

const tick = 5 * time.Millisecond

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	clock := clocktesting.NewFakeClock(now())
	go func() {
		for range time.Tick(tick) {
			clock.SetTime(now())
		}
	}()
	timing := daemon.Timing{Clock: prompt{clock}, WrapQueue: func(q daemon.Queue) daemon.Queue { return newRepeating(q, offset) }}
	status := daemon.Main(ctx, os.Args[1:], os.Stdout, os.Stderr, timing)
	stop()
	os.Exit(status)
}

// prompt shows a jump as soon as the test has made it. Only timers wait for the next tick.
type prompt struct{ *clocktesting.FakeClock }

func (prompt) Now() time.Time                  { return now() }
func (prompt) Since(t time.Time) time.Duration { return now().Sub(t) }

func now() time.Time { return time.Now().Add(offset()) }

func offset() time.Duration {
	content, err := os.ReadFile(os.Getenv("CLOCK_OFFSET_FILE"))
	var ahead time.Duration
	if err == nil {
		ahead, err = time.ParseDuration(string(content))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "CLOCK_OFFSET_FILE:", err)
		os.Exit(1)
	}
	return ahead
}
