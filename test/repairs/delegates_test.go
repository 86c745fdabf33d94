//go:build e2e

package repairs_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/node-herald/node-herald/internal/test/harness"
	api "github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

const (
	keepsMedik8sOff = "remediation.medik8s.io/exclude-from-remediation"
	fenceGroup      = "fence-agents-remediation.medik8s.io"
	fence           = "{type: Remediate, timeout: 1h, template: {apiVersion: " + fenceGroup + "/v1alpha1, kind: FenceAgentsRemediationTemplate, namespace: default, name: ipmi}}"
)

// fences plays the remediator.
type fences struct {
	t *testing.T
	dynamic.ResourceInterface
}

func (p *pool) fences() fences {
	resource := schema.GroupVersionResource{Group: fenceGroup, Version: "v1alpha1", Resource: "fenceagentsremediations"}
	return fences{p.t, dynamic.NewForConfigOrDie(p.Config).Resource(resource).Namespace(metav1.NamespaceDefault)}
}

func (f fences) await(name string) (object *unstructured.Unstructured) {
	f.t.Helper()
	harness.Eventually(f.t, "the remediation "+name, func() (err error) {
		object, err = f.Get(f.t.Context(), name, metav1.GetOptions{})
		return err
	})
	return object
}

func (f fences) awaitGone(name string) {
	f.t.Helper()
	harness.Eventually(f.t, "the remediation "+name+" to go", func() error {
		if _, err := f.Get(f.t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("it is there"), err)
		}
		return nil
	})
}

func (f fences) say(name, processing, succeeded string) {
	f.t.Helper()
	const condition = `{"type":%q,"status":%q,"reason":"Fenced","message":"from the agent","lastTransitionTime":"2020-01-01T00:00:00Z"}`
	patch := fmt.Sprintf(`{"status":{"conditions":[`+condition+`,`+condition+`]}}`, "Processing", processing, "Succeeded", succeeded)
	_, err := f.Patch(f.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	require.NoError(f.t, err)
}

func TestRemediateFromItsWarningsToItsEscalation(t *testing.T) {
	p := ownPool(t)
	harness.StartProcess(t, nil, harness.ServerProgram(t, "kube-controller-manager"), "--kubeconfig="+p.Kubeconfig,
		"--controllers=clusterrole-aggregation", "--leader-elect=false", "--secure-port=0")
	clock := harness.NewClock(t)
	p.StartController(t, harness.ControllerConfig{Clock: clock})
	fenced, refused, silent := p.node("fenced", withoutAgent), p.node("refused", withoutAgent), p.node("silent", withoutAgent)
	p.policy(`conditions: [{type: Ready, status: Unknown, for: 1s}, {type: KernelDedlock, status: "True"}]`, noLimit,
		"actions: [{type: Reboot}, "+fence+", {type: Replace, timeout: 100h}]", "maxConcurrent: 3")

	awaitWarnings := func(parts ...string) {
		t.Helper()
		p.awaitPolicy(api.ReasonHealthy, func(s api.RepairPolicyStatus) bool {
			if slices.EqualFunc(s.Warnings, parts, strings.Contains) {
				return true
			}
			clock.Advance(t, 5*time.Second)
			return false
		})
	}
	const misspelt = "has the condition KernelDedlock"
	awaitWarnings(misspelt, "install its remediator", "The kind FenceAgentsRemediation cannot be found")
	p.Kubectl(t, "apply", "--filename=testdata/fence-agents.yaml")
	awaitWarnings(misspelt, "may not get FenceAgentsRemediationTemplate default/ipmi", "may not get, create, patch, delete fenceagentsremediations")
	p.Kubectl(t, "apply", "--filename=testdata/fence-agents-role.yaml")
	awaitWarnings(misspelt, "default/ipmi does not exist")
	p.Kubectl(t, "apply", "--filename=testdata/fence-agents-template.yaml")
	awaitWarnings(misspelt)

	remediator := p.fences()
	for _, k := range []*harness.Kubelet{fenced, refused, silent} {
		k.PowerOff()
	}
	object := remediator.await(fenced.Name)
	node := p.Node(t, fenced.Name)
	assert.True(t, node.Spec.Unschedulable)
	assert.NotContains(t, protections(node), keepsMedik8sOff)
	assert.Equal(t, map[string]any{"agent": "fence_ipmilan", "retrycount": int64(5), "sharedparameters": map[string]any{"--action": "reboot"}}, object.Object["spec"])
	assert.Equal(t, fenced.Name, object.GetAnnotations()["remediation.medik8s.io/node-name"])
	remediator.say(fenced.Name, "False", "True")
	fenced.PowerOn()
	p.awaitRepaired(fenced, 1, api.RepairRemediate)
	remediator.awaitGone(fenced.Name)

	// A former leader's request arrives after all, and the remediator taints the node.
	object.SetResourceVersion("")
	_, err := remediator.Create(t.Context(), object, metav1.CreateOptions{})
	require.NoError(t, err)
	p.Kubectl(t, "taint", "node", fenced.Name, "medik8s.io/fence-agents-remediation=begin-remediation:NoExecute")
	remediator.awaitGone(fenced.Name)

	remediator.await(refused.Name)
	remediator.say(refused.Name, "False", "False")
	assert.Contains(t, p.await(refused, api.PhaseApplying, api.ReasonReplacing).Attempt.Repair.Outcome, "from the agent")

	p.await(silent, api.PhaseApplying, api.ReasonRemediating)
	remediator.say(silent.Name, "True", "Unknown")
	clock.Advance(t, time.Hour)
	p.await(silent, api.PhaseApplying, api.ReasonReplacing)
	assert.Contains(t, remediator.await(silent.Name).GetAnnotations(), "remediation.medik8s.io/nhc-timed-out")

	// Nothing collects garbage here, so it is the controller that deletes the object.
	p.Kubectl(t, "delete", "node", silent.Name)
	remediator.awaitGone(silent.Name)
}

func TestANodeThatGoesOnRequestIsASuccess(t *testing.T) {
	p := sharedPool(t)
	k, next := p.node("a", withoutAgent), p.node("b", withoutAgent)
	pod := p.RunPod(t, k.Name, k.Name)
	p.plan()
	p.policy(onDeadlock, noLimit, "actions: [{type: Replace}]")
	p.sicken(k)
	p.WaitForCondition(t, k.Name, api.ConditionReplacementRequested, corev1.ConditionTrue)
	assert.True(t, p.left(pod))
	assert.True(t, p.cordoned(k))
	assert.Empty(t, protections(p.Node(t, k.Name)))

	p.sicken(next)
	p.await(next, api.PhaseQueued, api.ReasonWaitingForSlot)
	name := p.record(k).Name
	p.Kubectl(t, "delete", "node", k.Name)
	assert.Contains(t, p.WaitForEvent(t, name, string(api.PhaseCompleted)).Message, "to be replaced")
	p.await(next, api.PhaseApplying, api.ReasonReplacing)
}

func TestAHoldCallsAReplacementOff(t *testing.T) {
	p := sharedPool(t)
	k := p.node("a", withoutAgent)
	p.policy(onDeadlock, noLimit, "actions: [{type: Replace, timeout: 1h}]")
	p.sicken(k)
	p.WaitForCondition(t, k.Name, api.ConditionReplacementRequested, corev1.ConditionTrue)
	assert.Contains(t, p.herald("hold", k.Name), "Its replacement is called off")
	p.await(k, api.PhaseQueued, api.ReasonHeld)
	p.WaitForCondition(t, k.Name, api.ConditionReplacementRequested, harness.Absent)
}

func TestOnlyANodeThatKarpenterWouldReplaceIsDeleted(t *testing.T) {
	p := sharedPool(t)
	inNodePool := labelled("karpenter.sh/nodepool", "default")
	managed, onlyLabelled := p.node("managed", withoutAgent, inNodePool), p.node("labelled", withoutAgent, inNodePool)
	p.PatchNode(t, managed.Name, `{"metadata":{"finalizers":["karpenter.sh/termination"]}}`)
	p.policy(onDeadlock, noLimit, "actions: [{type: Replace, timeout: 1h}]")
	p.sicken(managed)
	node := p.WaitForNode(t, managed.Name, "its deletion", func(node *corev1.Node) bool { return node.DeletionTimestamp != nil })
	assert.Empty(t, protections(node))
	p.Kubectl(t, "patch", "node", managed.Name, "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
	p.awaitPolicy(api.ReasonHealthy)

	p.PatchRepairPolicy(t, p.name, "spec: {actions: [{type: Replace, timeout: 8s}]}")
	p.sicken(onlyLabelled)
	assert.Contains(t, p.await(onlyLabelled, api.PhaseOutOfService, api.ReasonNeedsPerson).Message, "MachineHealthCheck")
	p.WaitForCondition(t, onlyLabelled.Name, api.ConditionReplacementRequested, harness.Absent)
	assert.Nil(t, p.Node(t, onlyLabelled.Name).DeletionTimestamp)
}

func TestDeletingTheRecordOfANodeThatIsDownDoesNotStopItsRepair(t *testing.T) {
	p := sharedPool(t)
	k := p.node("a", withoutAgent)
	p.policy(onEither, noLimit, "actions: [{type: Replace, timeout: 1s}]")
	k.PowerOff()
	p.await(k, api.PhaseOutOfService, api.ReasonNeedsPerson)
	p.Kubectl(t, "delete", "nodeupgrade", p.record(k).Name, "--wait=false")
	assert.Contains(t, p.herald("hold", k.Name), "the hold goes with it")

	p.PatchRepairPolicy(t, p.name, "spec: {actions: [{type: Replace, timeout: 1h}]}")
	p.PatchUpgrade(t, api.RepairsPlanName, k.Name, "spec: {retryNonce: again}")
	p.await(k, api.PhaseQueued, api.ReasonHeld)
	assert.True(t, p.cordoned(k))
	p.herald("release", k.Name)
	p.WaitForCondition(t, k.Name, api.ConditionReplacementRequested, corev1.ConditionTrue)

	k.PowerOn()
	harness.Eventually(t, "the record to go", func() error {
		if record := p.record(k); record != nil {
			return errors.New(record.Status.Message)
		}
		return nil
	})
	assert.False(t, p.cordoned(k))
	p.WaitForCondition(t, k.Name, api.ConditionReplacementRequested, harness.Absent)
}
