// Command kubectl-herald is the kubectl plugin that shows and steers node-herald.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/node-herald/node-herald/pkg/cli"
)

func main() {
	args := os.Args[1:]
	// kubectl asks a program of this name for a plugin's completions, so a link to this one is enough.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{"__complete"}, args...)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	status := cli.Main(ctx, args, os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
