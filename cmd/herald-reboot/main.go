// Command herald-reboot asks the host for one orderly reboot. herald-controller runs it in a pod.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/node-herald/node-herald/pkg/reboot"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	status := reboot.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
