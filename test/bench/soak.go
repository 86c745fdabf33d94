package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"time"

	"github.com/node-herald/node-herald/internal/test/cloudsim"
	"github.com/node-herald/node-herald/internal/test/harness"
)

const soakPolls = 100_000

// measureSoak has each cloud's agent poll as fast as it can, with most answers faulty.
func measureSoak(t harness.T) {
	cluster := harness.StartCluster(t)
	for _, c := range []struct{ cloud, path, idleAnswer string }{
		{"aws", cloudsim.AWSScheduledEvents, "[]"},
		{"gcp", cloudsim.GCPPreempted, "FALSE"},
		{"azure", cloudsim.AzureEvents, `{"Events":[]}`},
	} {
		m := startMachine(t, cluster, c.cloud, func(sim *cloudsim.Sim) { sim.Intercept(c.path, answer(c.idleAnswer)) },
			"--poll-interval-seconds=0.0001", "--disable-source=host-upgrade,aws-rebalance,aws-autoscaling,gcp-shutdown,gcp-upcoming-maintenance")
		m.sim.Intercept(c.path, flaky(c.idleAnswer))
		at := func(polls int) footprint {
			for m.sim.Requests(c.path) < polls {
				pause(t, 100*time.Millisecond)
			}
			return footprintOf(t, m.agent)
		}
		early, late := at(soakPolls/10), at(soakPolls+soakPolls/10)
		fmt.Printf("%-6s after %d polls %v; %d later %v\n", c.cloud, soakPolls/10, early, soakPolls, late)
		m.agent.Kill()
	}
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Metadata-Flavor", "Google")
		w.Header().Set("ETag", "1")
		fmt.Fprint(w, body)
	}
}

// flaky seldom gives the faults after which a cloud's library sleeps, so that the run ends.
func flaky(idleAnswer string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch draw := rand.N(1000); {
		case draw < 2:
			w.WriteHeader(http.StatusInternalServerError)
		case draw < 4:
			panic(http.ErrAbortHandler)
		case draw < 200:
			w.WriteHeader(http.StatusNotFound)
		case draw < 400:
			w.WriteHeader(http.StatusForbidden)
		case draw < 600:
			answer(fmt.Sprint("<html>", rand.Int()))(w, r)
		default:
			answer(idleAnswer)(w, r)
		}
	}
}

type footprint struct {
	resident, goroutines float64
	descriptors          int
}

func (f footprint) String() string {
	return fmt.Sprintf("%.1f MiB, %.0f goroutines, %d descriptors", f.resident, f.goroutines, f.descriptors)
}

func footprintOf(t harness.T, agent *harness.Agent) footprint {
	goroutines, err := agent.Metric("go_goroutines")
	harness.Must(t, err)
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", agent.PID()))
	harness.Must(t, err)
	return footprint{memoryMiB(t, agent.Process, "VmRSS"), goroutines, len(descriptors)}
}
