// Command herald-agent reports cloud notices and pending reboots as Node conditions.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/node-herald/node-herald/pkg/agent"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	status := agent.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
