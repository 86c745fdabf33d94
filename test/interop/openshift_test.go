//go:build interop

package interop

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/node-herald/node-herald/internal/test/harness"
)

const (
	openShiftModule    = "test/interop/openshift"
	openShiftOperator  = "github.com/openshift/machine-api-operator"
	openShiftNamespace = "openshift-machine-api"
)

// openShift is OpenShift's real machine-healthcheck program. No machine controller holds a finalizer, so a deleted Machine is gone.
type openShift struct {
	cluster  *harness.Cluster
	machines objects
}

func startOpenShift(t *testing.T, cluster *harness.Cluster) *openShift {
	t.Helper()
	binary := harness.Tool(t, openShiftModule, openShiftOperator+"/cmd/machine-healthcheck")
	const crds = "install/0000_30_machine-api-operator_"
	installCRDs(t, cluster, openShiftModule, openShiftOperator, crds+"02_machine.Default.crd.yaml", crds+"07_machinehealthcheck.crd.yaml")
	cluster.Kubectl(t, "create", "namespace", openShiftNamespace)
	harness.StartProcess(t, []string{"KUBECONFIG=" + cluster.Kubeconfig}, binary,
		"--namespace="+openShiftNamespace, "--metrics-bind-address=0", "--health-addr=0")
	return &openShift{cluster, objectsOf(cluster, schema.GroupVersion{Group: "machine.openshift.io", Version: "v1beta1"}, "machines", openShiftNamespace)}
}

func (o *openShift) addMachine(t *testing.T, node string, interruptible bool) {
	t.Helper()
	label := ""
	if interruptible {
		label = `, machine.openshift.io/interruptible-instance: ""`
	}
	o.machines.create(t, fmt.Sprintf(`
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: %[1]s
  labels: {machine.openshift.io/cluster-api-machine-role: worker%[2]s}
  ownerReferences: [{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, name: workers, uid: workers, controller: true}]
spec: {}
status:
  nodeRef: {kind: Node, name: %[1]s}
`, node, label))
	o.cluster.PatchNode(t, node, fmt.Sprintf(`{"metadata":{"annotations":{"machine.openshift.io/machine":"%s/%s"}}}`, openShiftNamespace, node))
}

func (o *openShift) survivors(t *testing.T) []string {
	t.Helper()
	return o.machines.names(t, func(*unstructured.Unstructured) bool { return true })
}
