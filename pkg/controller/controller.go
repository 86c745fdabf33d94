// Package controller is the entry point of herald-controller.
package controller

import (
	"context"
	"io"

	"github.com/node-herald/node-herald/pkg/controller/internal/daemon"
)

// Main runs herald-controller with the arguments that follow the program's name,
// until ctx ends or the leadership is lost, and returns its exit status. It sets
// the Kubernetes libraries' loggers, so it wants a process of its own.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return daemon.Main(ctx, args, stdout, stderr, daemon.RealTime)
}
