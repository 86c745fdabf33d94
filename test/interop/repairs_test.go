//go:build interop

package interop

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

const keptOut = "kept-out"

// nodesToRepair returns the Nodes that proveReplacement needs.
func nodesToRepair(sick map[string]bool) []string {
	return append(slices.Sorted(maps.Keys(sick)), keptOut)
}

// proveReplacement has the built controller ask for new machines for sick nodes, which are given with whether they are interruptible.
// A node that is only kept out has to stay.
func proveReplacement(t *testing.T, cluster *harness.Cluster, api machineAPI, sick map[string]bool, controllerArgs ...string) {
	t.Helper()
	want := append(api.survivors(t), keptOut)
	slices.Sort(want)
	cluster.InstallController(t)
	cluster.StartController(t, harness.ControllerConfig{Args: controllerArgs})
	for action, nodes := range map[string]map[string]bool{"Replace": sick, "TakeOut": {keptOut: true}} {
		for name, interruptible := range nodes {
			cluster.PatchNode(t, name, `{"metadata":{"labels":{"action":"`+action+`"}}}`)
			api.addMachine(t, name, interruptible)
		}
	}
	const terms = `conditions: [{type: KernelDeadlock, status: "True", for: 1s}], maxUnhealthy: 100%, maxConcurrent: 2`
	cluster.CreateRepairPolicy(t, "keep", "{nodeSelector: {matchLabels: {action: TakeOut}}, actions: [{type: TakeOut}], "+terms+"}")
	cluster.CreateRepairPolicy(t, "replace", "{nodeSelector: {matchLabels: {action: Replace}}, actions: [{type: Replace}], "+terms+"}")
	cluster.Detect(t, keptOut, "KernelDeadlock", corev1.ConditionTrue)
	cluster.WaitForPhase(t, v1alpha1.RepairsPlanName, keptOut, v1alpha1.PhaseOutOfService, v1alpha1.ReasonNeedsPerson)
	for name := range sick {
		cluster.Detect(t, name, "KernelDeadlock", corev1.ConditionTrue)
	}
	awaitSurvivors(t, api, want...)
}

// With the management cluster's credentials, the controller keeps checks off a Machine that it has out, and has to let this one in.
func TestClusterAPIReplacesTheMachinesThatARepairHandsOver(t *testing.T) {
	t.Parallel()
	for file, sick := range map[string]map[string]bool{
		"interruptible.yaml": {"sick-spot": true},
		"with-ready.yaml":    {"sick-spot": true, "sick-worker": false},
	} {
		t.Run(file, func(t *testing.T) {
			cluster := startClusterWith(t, nodesToRepair(sick))
			api := startClusterAPI(t, cluster, unthrottled)
			cluster.Kubectl(t, "apply", "--warnings-as-errors", "-f", checkPath(t, "cluster-api", file))
			proveReplacement(t, cluster, machineSets{api}, sick, "--management-kubeconfig="+cluster.Kubeconfig)
		})
	}
}
