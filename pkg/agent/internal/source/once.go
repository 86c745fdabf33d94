package source

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// ReadOnce reads each source once, all at the same time.
func ReadOnce(ctx context.Context, specs []Spec) States {
	results := make([]State, len(specs))
	var group sync.WaitGroup
	for i, spec := range specs {
		group.Go(func() { results[i] = readOnce(ctx, spec) })
	}
	group.Wait()
	states := make(States, len(specs))
	for i, spec := range specs {
		states[spec.Name] = results[i]
	}
	return states
}

func readOnce(ctx context.Context, spec Spec) State {
	timeout := max(spec.Timeout, spec.FirstTimeout)
	late := fmt.Errorf("no answer within %s", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, late)
	defer cancel()
	result := make(chan State, 1)
	go func() {
		reading, err := spec.Reader.Read(ctx)
		result <- stateOf(spec, reading, err)
	}()
	select {
	case state := <-result:
		return state
	case <-time.After(timeout + cancelGrace):
		return stateOf(spec, Reading{}, late)
	}
}
