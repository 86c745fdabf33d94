// Command herald-controller takes nodes through the upgrades and reboots that UpgradePlans ask for.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/node-herald/node-herald/pkg/controller"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	status := controller.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
