// Package controller_test runs the built herald-controller, under its shipped
// RBAC, against a real API server, with real agents and stand-in kubelets.
//
// Most tests run in parallel under one controller, each on its own pool of nodes.
// Those that move the clock, stop the controller or touch what all plans share
// run one after the other, each with its own.
package controller_test

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/node-herald/node-herald/internal/test/harness"
)

// Lines of a plan's spec.
const (
	applyStep = "steps: {apply: {image: example.com/upgrade}}"
	noReboot  = "reboot: {policy: Never}"
)

// defaultTimeout is that of a drain and of a reboot.
const defaultTimeout = 15 * time.Minute

var (
	// suite outlives each test, whose own context has ended by its clean-up.
	suite     harness.T
	cluster   *harness.Cluster
	poolCount atomic.Int32

	sharedMutex      sync.Mutex
	sharedController *harness.Controller
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(func(t harness.T) {
		suite, cluster = t, harness.StartCluster(t)
		cluster.InstallController(t)
		harness.Binary(t, "herald-agent")
		if status := m.Run(); status != 0 {
			t.Errorf("the tests ended with status %d", status)
		}
	}))
}
