package main

import (
	"fmt"
	"time"

	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

const demoPlan = "workers"

func showRollout(t harness.T, cluster *harness.Cluster) {
	heading("Starting the controller, and three workers that need a reboot: real agents, stand-in kubelets")
	cluster.InstallController(t)
	cluster.StartController(t, harness.ControllerConfig{})
	var workers []*harness.Kubelet
	for _, name := range []string{"worker-1", "worker-2", "worker-3"} {
		worker := cluster.StartKubelet(t, harness.KubeletConfig{Name: name, Labels: map[string]string{"pool": demoPlan}})
		worker.RequireReboot()
		cluster.RunPod(t, name, "web-on-"+name)
		workers = append(workers, worker)
	}
	lift := cluster.ForbidEviction(t, "web-on-worker-2")

	const spec = "nodeSelector: {matchLabels: {pool: " + demoPlan + "}}"
	heading("Creating an UpgradePlan with nothing but " + spec)
	started := time.Now()
	cluster.CreatePlan(t, demoPlan, spec)
	cluster.WaitForPhase(t, demoPlan, "worker-2", v1alpha1.PhaseDraining, v1alpha1.ReasonDrainBlocked)
	heading("A disruption budget stops the second drain: kubectl get nodeupgrades -o wide")
	fmt.Print(cluster.Kubectl(t, "get", "nodeupgrades", "-o", "wide"))

	heading("The budget is lifted, and the rollout goes on")
	lift()
	for _, worker := range workers {
		status := cluster.WaitForPhase(t, demoPlan, worker.Name, v1alpha1.PhaseCompleted, v1alpha1.ReasonSucceeded).Status
		fmt.Printf("%s, %s after the plan was created: %s\n", worker.Name, status.ReturnedAt.Sub(started).Round(time.Millisecond), status.Message)
	}
	cluster.WaitForPlanReason(t, demoPlan, v1alpha1.ReasonUpToDate)
	heading("kubectl get upgradeplans")
	fmt.Print(cluster.Kubectl(t, "get", "upgradeplans"))
}
