// Package cli is the entry point of kubectl herald.
package cli

import (
	"context"
	"io"

	"github.com/go-logr/logr"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/node-herald/node-herald/pkg/cli/internal/command"
)

// Main runs kubectl herald with the arguments that follow the program's name,
// and returns its exit status. It silences the Kubernetes libraries' global
// loggers, so it wants a process of its own.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	klog.SetLogger(logr.Discard())
	runtimelog.SetLogger(logr.Discard())
	return command.Run(ctx, args, genericiooptions.IOStreams{In: stdin, Out: stdout, ErrOut: stderr})
}
