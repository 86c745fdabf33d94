package source

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/node-herald/node-herald/pkg/agent/internal/wake"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

// Options configures a Set.
type Options struct {
	Log      logr.Logger
	Disabled []notice.Source
	// MaxInterval, if set, caps every source's interval.
	MaxInterval time.Duration
	// Changed is notified when a State changes.
	Changed wake.Signal
	// Observe is told whether each read was free of faults.
	Observe func(name notice.Source, ok bool)
}

// Set is the running sources. It belongs to one goroutine.
type Set struct {
	options Options
	runners map[notice.Source]*runner
	created time.Time
}

// NewSet returns an empty Set.
func NewSet(options Options) *Set {
	return &Set{options: options, runners: map[notice.Source]*runner{}, created: time.Now()}
}

// Start runs the source until ctx ends, and returns a function that asks for an
// early read. It returns nil for a disabled source.
func (s *Set) Start(ctx context.Context, spec Spec) (poke func()) {
	if slices.Contains(s.options.Disabled, spec.Name) {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	r := &runner{
		spec: spec, options: s.options, log: s.options.Log.WithValues("source", spec.Name),
		stop: stop, poke: wake.New(), state: State{Upgrade: spec.Upgrade}, patience: 1, firstBeat: s.created,
	}
	s.runners[spec.Name] = r
	go r.run(ctx)
	return r.poke.Notify
}

// Stop ends the source and forgets it.
func (s *Set) Stop(name notice.Source) {
	if r, running := s.runners[name]; running {
		r.stop()
		delete(s.runners, name)
	}
}

// Refresh makes the chosen sources read again at once. They are not Fresh until they have.
func (s *Set) Refresh(chosen func(Spec) bool) {
	for _, r := range s.runners {
		if chosen(r.spec) {
			r.refresh()
		}
	}
}

// States returns where each source stands.
func (s *Set) States() States {
	states := make(States, len(s.runners))
	for name, r := range s.runners {
		states[name] = r.snapshot()
	}
	return states
}
