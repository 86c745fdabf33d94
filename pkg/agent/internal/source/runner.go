package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/node-herald/node-herald/pkg/agent/internal/wake"
	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/internal/text"
)

const (
	// A slow source that fails is tried again sooner than its interval.
	maxRetryInterval = 5 * time.Second
	// minSpacing bounds the reads that a storm of file events can cause.
	minSpacing = 20 * time.Millisecond
	// A source that keeps timing out may only be slow, so its timeout grows, up to this factor.
	maxPatience = 4
	// cancelGrace lets a read that timed out report in its own words.
	cancelGrace = 500 * time.Millisecond
	// Sources whose intervals are multiples of beat are read together, since waking up costs more than a read.
	beat = 250 * time.Millisecond
)

var errRefreshed = errors.New("a fresh read was asked for")

// runner reads one source again and again.
type runner struct {
	spec    Spec
	options Options
	log     logr.Logger
	stop    context.CancelFunc
	poke    wake.Signal
	// firstBeat is the same for a whole Set.
	firstBeat time.Time

	mu        sync.Mutex
	state     State
	refreshes int
	interrupt context.CancelCauseFunc

	answered bool
	patience int
}

func (r *runner) run(ctx context.Context) {
	for {
		started := time.Now()
		interval := r.read(ctx)
		if r.options.MaxInterval > 0 {
			interval = min(interval, r.options.MaxInterval)
		}
		if interval%beat == 0 {
			interval = max(0, interval-started.Sub(r.firstBeat)%beat)
		}
		if !r.poke.Wait(ctx, interval-time.Since(started)) {
			return
		}
		if rest := min(minSpacing, interval) - time.Since(started); rest > 0 && !wake.Sleep(ctx, rest) {
			return
		}
	}
}

// read reads the source once, records the outcome, and returns the interval to the next read.
func (r *runner) read(parent context.Context) time.Duration {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	r.mu.Lock()
	r.interrupt = cancel
	refreshes, settled := r.refreshes, r.state.Up && r.state.Fresh
	r.mu.Unlock()

	read, timeout := r.spec.Reader.Read, r.spec.Timeout*time.Duration(r.patience)
	if !r.answered {
		timeout = max(timeout, r.spec.FirstTimeout)
	}
	if poller, ok := r.spec.Reader.(LongPoller); ok && settled {
		read, timeout = poller.ReadChange, timeout+LongPollHold
	}

	// The watchdog speaks for a read that ignores its context, as one of a dead mount does.
	returned, barked := make(chan struct{}), make(chan struct{})
	watchdog := time.AfterFunc(timeout, func() {
		defer close(barked)
		late := fmt.Errorf("no answer within %s", timeout)
		cancel(late)
		select {
		case <-returned:
		case <-time.After(cancelGrace):
			r.record(refreshes, Reading{}, late)
		}
	})
	started := time.Now()
	reading, err := read(ctx)
	close(returned)
	if !watchdog.Stop() {
		<-barked
		r.patience = min(r.patience*2, maxPatience)
	} else if err == nil && time.Since(started) < r.spec.Timeout {
		r.patience = 1
	}

	switch {
	case err == nil:
		r.answered = true
		r.record(refreshes, reading, nil)
		if reading.Interval > 0 {
			return reading.Interval
		}
		return r.spec.Interval
	case parent.Err() != nil || errors.Is(context.Cause(ctx), errRefreshed):
		return 0
	}
	r.record(refreshes, Reading{}, err)
	return min(r.spec.Interval, cmp.Or(r.spec.RetryInterval, maxRetryInterval))
}

func (r *runner) record(refreshes int, reading Reading, err error) {
	next := stateOf(r.spec, reading, err)
	r.options.Observe(r.spec.Name, next.Up && len(next.Problems) == 0)

	r.mu.Lock()
	next.Fresh = refreshes == r.refreshes
	previous := r.state
	r.state = next
	r.mu.Unlock()
	if previous.equal(next) {
		return
	}
	r.options.Changed.Notify()

	switch {
	case !next.Up && previous.Failure == "":
		r.log.Error(errors.New(next.Failure), "Source cannot be read")
	case next.Up && previous.Failure != "":
		r.log.Info("Source can be read again")
	}
	for _, problem := range next.Problems {
		if !slices.Contains(previous.Problems, problem) {
			r.log.Error(errors.New(problem), "Part of the answer cannot be read")
		}
	}
}

func stateOf(spec Spec, reading Reading, err error) State {
	state := State{Upgrade: spec.Upgrade}
	if spec.Clock != nil {
		state.Clock = spec.Clock()
	}
	if err != nil {
		state.Failure = text.Line(err.Error(), notice.MaxDetailBytes)
	} else {
		state.Reading, state.Up = clean(spec.Name, reading), true
	}
	return state
}

// refresh abandons the read under way and begins another.
func (r *runner) refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refreshes++
	r.state.Fresh = false
	if r.interrupt != nil {
		r.interrupt(errRefreshed)
	}
	r.poke.Notify()
}

func (r *runner) snapshot() State {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}
