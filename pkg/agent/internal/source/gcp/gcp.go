// Package gcp reads Compute Engine's metadata server by long poll.
package gcp

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/node-herald/node-herald/pkg/agent/internal/source"
	"github.com/node-herald/node-herald/pkg/agent/internal/source/metadata"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

// afterChange keeps a server whose ETag changes on every read from causing a busy loop.
const afterChange = 25 * time.Millisecond

// Sources returns Compute Engine's sources. Each key is read by itself: the
// migration warning is given only to those who read that very key. The
// intervals apply when a key is absent or failing, and so cannot be waited on.
func Sources(client *metadata.Client) []source.Spec {
	server := newServer(client)
	spec := func(name notice.Source, interval time.Duration, k key) source.Spec {
		k.server = server
		return source.Spec{Name: name, Reader: &k, Interval: interval, Timeout: 3 * time.Second}
	}
	upcoming := &upcomingMaintenance{server: server}
	return []source.Spec{
		spec(notice.SourceGCPPreemption, 250*time.Millisecond, key{path: "preempted", interpret: required(parsePreempted)}),
		spec(notice.SourceGCPMaintenance, time.Second, key{path: "maintenance-event", interpret: required(parseMaintenanceEvent)}),
		spec(notice.SourceGCPShutdown, 3*time.Second, key{
			path: "shutdown-details/", query: url.Values{"recursive": {"true"}}, interpret: optional(parseShutdownDetails),
		}),
		spec(notice.SourceGCPUpcomingMaintenance, 10*time.Second, key{
			path: "upcoming-maintenance", query: url.Values{"alt": {"json"}}, interpret: upcoming.interpret,
		}),
	}
}

// interpreter turns a key's value, or the error that came instead, into a Reading.
type interpreter func(ctx context.Context, value string, err error) (source.Reading, error)

// required is for a key that every instance has: a 404 means blind, not safe.
func required(parse func(string) (source.Reading, error)) interpreter {
	return func(_ context.Context, value string, err error) (source.Reading, error) {
		switch {
		case metadata.HasStatus(err, http.StatusNotFound):
			return source.Reading{}, fmt.Errorf("%w; run the agent on the host network, since GKE's Workload Identity hides this key from pods", err)
		case err != nil:
			return source.Reading{}, err
		}
		return parse(value)
	}
}

func optional(parse func(string) (source.Reading, error)) interpreter {
	return func(ctx context.Context, value string, err error) (source.Reading, error) {
		if metadata.HasStatus(err, http.StatusNotFound) {
			return source.Reading{}, nil
		}
		return required(parse)(ctx, value, err)
	}
}

// key is a source that is one key under instance/.
type key struct {
	server    server
	path      string
	query     url.Values
	interpret interpreter
	etag      string
}

func (k *key) Read(ctx context.Context) (source.Reading, error) {
	return k.read(ctx, url.Values{})
}

func (k *key) ReadChange(ctx context.Context) (source.Reading, error) {
	if k.etag == "" {
		return k.Read(ctx) // Waiting without an ETag would miss a change since the last read.
	}
	return k.read(ctx, url.Values{
		"wait_for_change": {"true"},
		"last_etag":       {k.etag},
		"timeout_sec":     {strconv.Itoa(int(source.LongPollHold.Seconds()))},
	})
}

func (k *key) read(ctx context.Context, query url.Values) (source.Reading, error) {
	waited := len(query) > 0
	for name, values := range k.query {
		query[name] = values
	}
	value, etag, err := k.server.get(ctx, k.path, query)
	reading, err := k.interpret(ctx, value, err)
	if etag != "" && (etag != k.etag || !waited) && len(reading.Problems) == 0 {
		reading.Interval = afterChange
	}
	k.etag = etag
	return reading, err
}
