package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/node-herald/node-herald/pkg/agent/internal/wake"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

const mountCheck = 10 * time.Second

// stopOnDeletedMount returns a context that also ends once the host has deleted a file or folder
// of credentials or locks that is mounted here. Only a new container sees the new one.
func (d *daemon) stopOnDeletedMount(stop context.Context, paths []string) context.Context {
	const ending = "Ending, so that the kubelet mounts it anew"
	ctx, cancel := context.WithCancel(stop)
	go func() {
		defer cancel()
		root, interval := d.options.HostRoot, mountCheck
		if limit := d.options.MaxPollInterval; limit > 0 {
			interval = min(interval, limit)
		}
		// This keeps step with the sources, since waking up costs more than a look.
		for started := time.Now(); wake.Sleep(ctx, interval-time.Since(started)%interval); {
			if i := slices.IndexFunc(paths, root.IsDeletedMount); i >= 0 && !d.servesATermination() {
				d.log.Error(errors.New("a mounted folder was deleted on the host"), ending, "folder", paths[i])
				return
			}
			// While the old file works, stay: a runtime that finds no new one yet puts a folder in its place.
			if d.node.Problem() == nil {
				continue
			}
			if i := slices.IndexFunc(paths, root.IsDeletedFileMount); i >= 0 {
				d.log.Error(errors.New("a mounted file was replaced on the host"), ending, "file", paths[i])
				return
			}
		}
	}()
	return ctx
}

// servesATermination tells when the credentials in memory still work, and the node has no time for a restart.
func (d *daemon) servesATermination() bool {
	_, terminating := d.view.Load().Conditions[notice.ConditionTerminating]
	return terminating && d.node.Problem() == nil && d.publisher.Problem() == nil
}
