package main

import (
	"fmt"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

const (
	planName        = "reboots"
	heartbeats      = 500
	handoversToTime = 20
	nodesToReboot   = 500
	idleMiB         = 110
	// peakOverIdle is the target for the peak of resident memory.
	peakOverIdle = 1.25
	stallLimit   = 3 * time.Minute
)

// shipped tells Go of the memory limit, as the Deployment does.
var shipped = harness.ControllerConfig{Env: []string{fmt.Sprint("GOMEMLIMIT=", memoryLimitMiB, "MiB")}}

// measureController takes a fleet with full histories from an idle plan through the first reboots of a rollout.
func measureController(t harness.T, size int) {
	cluster := harness.StartCluster(t)
	cluster.InstallController(t)
	f := startFleet(t, cluster, size)
	controller := cluster.StartController(t, shipped)
	cluster.CreatePlan(t, planName, "nodeSelector: {}")
	cluster.CreateRepairPolicy(t, "idle", `{nodeSelector: {}, conditions: [{type: KernelDeadlock, status: "True"}]}`)
	awaitPlan(t, cluster, planName, func(s v1alpha1.UpgradePlanStatus) bool { return int(s.Completed) == size })

	controller.Kill()
	f.each(size, f.fillHistory)
	started := time.Now()
	controller = cluster.StartController(t, shipped)
	report("start to ready", time.Since(started).Seconds(), 15, "s")
	report("peak resident by then", memoryMiB(t, controller.Process, "VmHWM"), 0, "MiB")
	pause(t, 10*time.Second)
	requests := func() []harness.Request { return cluster.RequestsBy(t, harness.ControllerUser) }
	reconciled, sent := reconciles(t, controller), len(requests())
	f.each(min(size, heartbeats), f.heartbeat)
	pause(t, 20*time.Second)
	enforce(fmt.Sprintf("reconciles after %d routine status updates", min(size, heartbeats)), reconciles(t, controller)-reconciled, 0, "")
	enforce("requests while idle, watches aside",
		float64(len(slices.DeleteFunc(requests()[sent:], func(r harness.Request) bool { return r.Verb == "watch" }))), 0, "")
	idle := memoryMiB(t, controller.Process, "VmRSS")
	enforce("resident while idle", idle, idleMiB, "MiB")

	// The first node stays down until the queue behind it has been formed and told why it waits.
	spent := meter{t, cluster, controller}.start()
	f.each(size, f.requireReboot)
	awaitPlan(t, cluster, planName, func(s v1alpha1.UpgradePlanStatus) bool {
		return len(s.Blockers) == 1 && int(s.Blockers[0].Nodes) == size-1
	})
	queueing := spent(size)
	report("peak resident once all are queued", memoryMiB(t, controller.Process, "VmHWM"), 0, "MiB")
	timePlugin(t, cluster, "status", 3)
	timePlugin(t, cluster, "history", 3)

	f.allowReboots()
	awaitPlan(t, cluster, planName, func(v1alpha1.UpgradePlanStatus) bool { return len(f.handoversSoFar()) >= handoversToTime })
	handovers := f.handoversSoFar()
	report("one node's uncordon to the next one's cordon, median", milliseconds(median(handovers)), 150, "ms")
	report("one node's uncordon to the next one's cordon, worst", milliseconds(slices.Max(handovers)), 0, "ms")

	spent, before, started := meter{t, cluster, controller}.start(), f.reboots.Load(), time.Now()
	cluster.PatchPlan(t, planName, "spec: {maxUnavailable: 2%}")
	awaitPlan(t, cluster, planName, func(s v1alpha1.UpgradePlanStatus) bool { return s.Completed >= nodesToReboot })
	cluster.PatchPlan(t, planName, "spec: {maxUnavailable: 1}")
	awaitPlan(t, cluster, planName, func(s v1alpha1.UpgradePlanStatus) bool { return s.Active <= 1 })
	rebooted := int(f.reboots.Load() - before)
	rebooting := spent(rebooted)
	report(fmt.Sprintf("%d reboots, 2%% of the fleet at a time", rebooted), time.Since(started).Seconds(), 0, "s")
	peak := memoryMiB(t, controller.Process, "VmHWM")
	report("peak resident", peak, 0, "MiB")
	enforce("peak resident over idle", peak/idle, peakOverIdle, "times")
	report("CPU per node, to queue and reboot it", queueing.cpu+rebooting.cpu, 40, "ms")
	var total float64
	for kind, count := range queueing.requests {
		rebooting.requests[kind] += count
	}
	for _, kind := range slices.Sorted(maps.Keys(rebooting.requests)) {
		report("  "+kind, rebooting.requests[kind], 0, "")
		total += rebooting.requests[kind]
	}
	enforce("requests per node, to queue and reboot it", total, 36, "")

	breakWatches(t, cluster, f, size)
	report("peak resident after a restart of the API server", memoryMiB(t, controller.Process, "VmHWM"), 0, "MiB")

	// These come last, since the agents' pods would change what a reboot costs.
	controller.Kill()
	timeCheckAndReport(t, cluster, f, size)
}

// breakWatches restarts the API server. A new node is completed only once the Nodes and the NodeUpgrades have been listed again.
func breakWatches(t harness.T, cluster *harness.Cluster, f *fleet, size int) {
	cluster.PatchPlan(t, planName, "spec: {paused: true}")
	awaitPlan(t, cluster, planName, func(s v1alpha1.UpgradePlanStatus) bool { return s.Active == 0 })
	completed := cluster.Plan(t, planName).Status.Completed
	f.stopFollowing()
	cluster.StopAPIServer()
	cluster.StartAPIServer(t)
	nodes := cluster.Client.CoreV1().Nodes()
	extra, err := nodes.Create(t.Context(), realisticNode(nodeName(size)), metav1.CreateOptions{})
	harness.Must(t, err)
	awaitPlan(t, cluster, planName, func(s v1alpha1.UpgradePlanStatus) bool { return s.Completed > completed && int(s.Nodes) > size })
	harness.Must(t, nodes.Delete(t.Context(), extra.Name, metav1.DeleteOptions{}))
	awaitPlan(t, cluster, planName, func(s v1alpha1.UpgradePlanStatus) bool { return int(s.Nodes) == size })
}

// meter reads what the controller spends.
type meter struct {
	t          harness.T
	cluster    *harness.Cluster
	controller *harness.Controller
}

// cost is per node. cpu is in milliseconds, and requests go by verb and resource.
type cost struct {
	cpu      float64
	requests map[string]float64
}

// start returns a function that shares out among so many nodes all that has been spent since.
func (m meter) start() func(nodes int) cost {
	cpu, sent := cpuTime(m.t, m.controller.Process), len(m.cluster.RequestsBy(m.t, harness.ControllerUser))
	return func(nodes int) cost {
		c := cost{milliseconds(cpuTime(m.t, m.controller.Process)-cpu) / float64(nodes), map[string]float64{}}
		for _, request := range m.cluster.RequestsBy(m.t, harness.ControllerUser)[sent:] {
			c.requests[request.Verb+" "+path.Join(request.ObjectRef.Resource, request.ObjectRef.Subresource)] += 1 / float64(nodes)
		}
		return c
	}
}

func timePlugin(t harness.T, cluster *harness.Cluster, command string, targetSeconds float64) {
	plugin := exec.CommandContext(t.Context(), harness.Binary(t, "kubectl-herald"), command, "--kubeconfig="+cluster.Kubeconfig)
	started := time.Now()
	harness.Must(t, plugin.Run())
	report("kubectl herald "+command, time.Since(started).Seconds(), targetSeconds, "s")
}

// awaitPlan waits for as long as the plan's counts keep moving.
func awaitPlan(t harness.T, cluster *harness.Cluster, name string, done func(v1alpha1.UpgradePlanStatus) bool) {
	var version string
	for moved := time.Now(); ; pause(t, 250*time.Millisecond) {
		plan := cluster.Plan(t, name)
		switch {
		case plan.Status.ObservedGeneration == plan.Generation && done(plan.Status):
			return
		case plan.ResourceVersion != version:
			version, moved = plan.ResourceVersion, time.Now()
		case time.Since(moved) > stallLimit:
			harness.Must(t, fmt.Errorf("the plan has stalled: %+v", plan.Status))
		}
	}
}

func reconciles(t harness.T, controller *harness.Controller) (total float64) {
	_, body := controller.Get("/metrics")
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, "controller_runtime_reconcile_total{") {
			count, err := strconv.ParseFloat(strings.Fields(line)[1], 64)
			harness.Must(t, err)
			total += count
		}
	}
	if total == 0 {
		harness.Must(t, fmt.Errorf("the controller counts no reconciles"))
	}
	return total
}
