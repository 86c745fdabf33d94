package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/internal/test/cloudsim"
	"github.com/node-herald/node-herald/internal/test/harness"
)

// machine is a Node with a running agent that has default flags.
type machine struct {
	name  string
	sim   *cloudsim.Sim
	host  harness.Host
	agent *harness.Agent
}

var machines int

func startMachine(t harness.T, cluster *harness.Cluster, cloud string, prepare func(*cloudsim.Sim), args ...string) machine {
	machines++
	m := machine{name: fmt.Sprintf("%s-%d", cloud, machines), sim: cloudsim.Start(t), host: harness.NewHost(t)}
	if prepare != nil {
		prepare(m.sim)
	}
	cluster.CreateNode(t, m.name, withImages)
	m.agent = harness.StartAgent(t, harness.AgentConfig{
		NodeName: m.name, Host: m.host, Kubeconfig: cluster.NodeKubeconfig(t, m.name), Cloud: cloud, MetadataURL: m.sim.URL, Args: args,
	})
	m.agent.WaitUntilReady(t)
	return m
}

// withImages adds the 50 images that a kubelet reports, which are most of a real Node's size.
func withImages(node *corev1.Node) {
	for i := range 50 {
		name := fmt.Sprintf("registry.example.com/team/service-%d", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("%s@sha256:%064d", name, i), name + ":v1.2.3"}, SizeBytes: 100 << 20,
		})
	}
}

// memoryMiB reads a field of the process's status: VmRSS for now, VmHWM for the peak.
func memoryMiB(t harness.T, process *harness.Process, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	harness.Must(t, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	var kiB float64
	_, err = fmt.Sscan(rest, &kiB)
	harness.Must(t, err)
	return kiB / 1024
}

// cpuTime sums the scheduler's own count over the threads, which is finer than clock ticks.
func cpuTime(t harness.T, process *harness.Process) time.Duration {
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", process.PID()))
	harness.Must(t, err)
	if len(files) == 0 {
		harness.Must(t, fmt.Errorf("process %d has no schedstat to read its CPU time from", process.PID()))
	}
	var total time.Duration
	for _, file := range files {
		content, err := os.ReadFile(file)
		harness.Must(t, err)
		var nanoseconds int64
		_, err = fmt.Sscan(string(content), &nanoseconds)
		harness.Must(t, err)
		total += time.Duration(nanoseconds)
	}
	return total
}

func pause(t harness.T, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-t.Context().Done():
		harness.Must(t, t.Context().Err())
	}
}
