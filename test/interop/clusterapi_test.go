//go:build interop

package interop

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/node-herald/node-herald/internal/test/harness"
)

const (
	clusterAPIModule    = "test/interop/clusterapi"
	clusterAPINamespace = metav1.NamespaceDefault
	// workloadCluster is the name that the shipped checks use.
	workloadCluster = "my-cluster"
	// unthrottled lifts the reconciler's limit of one pass over a check every 15 s.
	unthrottled = "--feature-gates=ReconcilerRateLimiting=false"
)

// clusterAPI is Cluster API's real MachineHealthCheck and MachineSet reconcilers, in a cluster that manages itself.
// A Machine that is marked for remediation stays, unless a MachineSet owns it.
type clusterAPI struct {
	cluster                *harness.Cluster
	machines, checks, sets objects
}

func startClusterAPI(t *testing.T, cluster *harness.Cluster, args ...string) *clusterAPI {
	t.Helper()
	binary := harness.Tool(t, clusterAPIModule, "github.com/node-herald/node-herald/"+clusterAPIModule)
	const crds = "core/config/crd/bases/cluster.x-k8s.io_"
	installCRDs(t, cluster, clusterAPIModule, "sigs.k8s.io/cluster-api", crds+"clusters.yaml", crds+"machines.yaml", crds+"machinehealthchecks.yaml",
		crds+"machinesets.yaml", crds+"machinedeployments.yaml")

	kubeconfig, err := os.ReadFile(cluster.Kubeconfig)
	require.NoError(t, err)
	_, err = cluster.Client.CoreV1().Secrets(clusterAPINamespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: workloadCluster + "-kubeconfig", Labels: map[string]string{"cluster.x-k8s.io/cluster-name": workloadCluster}},
		Data:       map[string][]byte{"value": kubeconfig},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	version := schema.GroupVersion{Group: "cluster.x-k8s.io", Version: "v1beta2"}
	objectsOf(cluster, version, "clusters", clusterAPINamespace).create(t, `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: `+workloadCluster+`}
spec: {paused: false}
status:
  initialization: {infrastructureProvisioned: true, controlPlaneInitialized: true}
  conditions:
    - {type: InfrastructureReady, status: "True", reason: Ready, message: "", lastTransitionTime: "2020-01-01T00:00:00Z"}
    - {type: ControlPlaneInitialized, status: "True", reason: Initialized, message: "", lastTransitionTime: "2020-01-01T00:00:00Z"}
`)
	harness.StartProcess(t, []string{"KUBECONFIG=" + cluster.Kubeconfig}, binary, args...)
	return &clusterAPI{
		cluster:  cluster,
		machines: objectsOf(cluster, version, "machines", clusterAPINamespace),
		checks:   objectsOf(cluster, version, "machinehealthchecks", clusterAPINamespace),
		sets:     objectsOf(cluster, version, "machinesets", clusterAPINamespace),
	}
}

// addMachine gives an existing Node a Machine of the same name, and the annotations that lead to it.
func (c *clusterAPI) addMachine(t *testing.T, node string, interruptible bool) {
	t.Helper()
	label := ""
	if interruptible {
		label = `, cluster.x-k8s.io/interruptible: ""`
	}
	c.machines.create(t, fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: %[1]s
  labels: {machine: %[1]s, cluster.x-k8s.io/cluster-name: %[2]s%[3]s}
spec:
  clusterName: %[2]s
  bootstrap: {dataSecretName: %[1]s}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ExampleMachine, name: %[1]s}
status:
  nodeRef: {name: %[1]s}
`, node, workloadCluster, label))
	c.cluster.PatchNode(t, node, fmt.Sprintf(
		`{"metadata":{"annotations":{"cluster.x-k8s.io/machine":%q,"cluster.x-k8s.io/cluster-namespace":%q}}}`, node, clusterAPINamespace))
}

// awaitStatus waits until a field of a check's status prints as want does. It shows what the reconciler has seen.
func (c *clusterAPI) awaitStatus(t *testing.T, check, field string, want any) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%s of check %s to be %v", field, check, want), func() error {
		if got, _, _ := unstructured.NestedFieldNoCopy(c.checks.get(t, check).Object, "status", field); fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("it is %v", got)
		}
		return nil
	})
}

// survivors lists the Machines that are not marked for remediation.
func (c *clusterAPI) survivors(t *testing.T) []string {
	t.Helper()
	return c.machines.names(t, func(machine *unstructured.Unstructured) bool {
		return conditionStatus(machine, "OwnerRemediated") != "False"
	})
}

// machineSets gives each Machine a MachineSet, which deletes it once it is marked. No provider runs, so it can make no new one.
type machineSets struct{ *clusterAPI }

func (c machineSets) addMachine(t *testing.T, node string, interruptible bool) {
	t.Helper()
	c.clusterAPI.addMachine(t, node, interruptible)
	c.sets.create(t, fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineSet
metadata: {name: %[1]s}
spec:
  clusterName: %[2]s
  replicas: 1
  selector: {matchLabels: {machine: %[1]s}}
  template:
    metadata: {labels: {machine: %[1]s}}
    spec:
      clusterName: %[2]s
      bootstrap: {dataSecretName: %[1]s}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ExampleMachineTemplate, name: %[1]s}
`, node, workloadCluster))
}

// survivors lists the Machines that are not deleted.
func (c machineSets) survivors(t *testing.T) []string {
	t.Helper()
	return c.machines.names(t, func(machine *unstructured.Unstructured) bool { return machine.GetDeletionTimestamp() == nil })
}
