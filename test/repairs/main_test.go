//go:build e2e

// Package repairs_test runs RepairPolicies through the built controller, under its shipped roles, against a real
// API server. The agents are real. The kubelets, the detectors and the remediator are stand-ins.
package repairs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/notice"
	api "github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

const (
	deadlock corev1.NodeConditionType = "KernelDeadlock"

	// Lines of a policy's spec.
	onDeadlock = `conditions: [{type: KernelDeadlock, status: "True", for: 1s}]`
	onEither   = `conditions: [{type: KernelDeadlock, status: "True", for: 1s}, {type: Ready, status: Unknown, for: 1s}]`
	noLimit    = "maxUnhealthy: 100%"
	byStep     = "actions: [" + step + "]"

	step = "{type: Step, step: {image: example.com/repair, retries: 0}}"
)

var (
	shared     *harness.Cluster
	controller *harness.Controller
	poolCount  atomic.Int32

	heardMutex sync.Mutex
	heard      []notice.Announcement
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(func(t harness.T) {
		harness.Binary(t, "herald-agent")
		harness.Program(t, "./pkg/controller/internal/timetravel")
		shared = harness.StartCluster(t)
		shared.InstallController(t)
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
			var n notice.Notification
			if json.NewDecoder(request.Body).Decode(&n) == nil {
				heardMutex.Lock()
				defer heardMutex.Unlock()
				heard = append(heard, n.Announcements...)
			}
		}))
		t.Cleanup(receiver.Close)
		topics, _ := json.Marshal(notice.Topics())
		shared.Kubectl(t, "create", "secret", "generic", notice.NotificationsSecret, "--namespace="+api.DefaultNamespace,
			fmt.Sprintf("--from-literal=%s={batchWindow: 100ms, receivers: [{name: all, url: %q, topics: %s}]}", notice.NotificationsKey, receiver.URL, topics))
		controller = shared.StartController(t, harness.ControllerConfig{Args: []string{"--max-maintenance-requests=100"}})
		if status := m.Run(); status != 0 {
			t.Errorf("the tests ended with status %d", status)
		}
	}))
}

// pool is a test's nodes. Its policy and its plan bear its name.
type pool struct {
	*harness.Cluster
	t    *testing.T
	name string
}

func sharedPool(t *testing.T) *pool {
	t.Parallel()
	return &pool{shared, t, fmt.Sprint("pool", poolCount.Add(1))}
}

// ownPool has a cluster to itself, with no controller running. That starts before the parallel tests, which it would starve.
func ownPool(t *testing.T) *pool {
	p := &pool{harness.StartCluster(t), t, "own"}
	p.InstallController(t)
	t.Parallel()
	return p
}

func withoutAgent(config *harness.KubeletConfig) { config.NoAgent = true }

func labelled(key, value string) func(*harness.KubeletConfig) {
	return func(config *harness.KubeletConfig) { config.Labels[key] = value }
}

// node adds a node that its detector finds well.
func (p *pool) node(suffix string, options ...func(*harness.KubeletConfig)) *harness.Kubelet {
	p.t.Helper()
	config := harness.KubeletConfig{Name: p.name + "-" + suffix, Labels: map[string]string{"pool": p.name}}
	for _, option := range options {
		option(&config)
	}
	k := p.StartKubelet(p.t, config)
	p.cure(k)
	return k
}

func (p *pool) sicken(nodes ...*harness.Kubelet) {
	for _, k := range nodes {
		p.Detect(p.t, k.Name, deadlock, corev1.ConditionTrue)
	}
}

func (p *pool) cure(k *harness.Kubelet) { p.Detect(p.t, k.Name, deadlock, corev1.ConditionFalse) }

// cures is a step that helps, and that must run under a cordon.
func (p *pool) cures(k *harness.Kubelet) harness.Script {
	return func(context.Context, *corev1.Pod) harness.Outcome {
		assert.True(p.t, p.cordoned(k))
		p.cure(k)
		return harness.Outcome{}
	}
}

// curedOnCue keeps the node in its step until finish is called.
func (p *pool) curedOnCue(k *harness.Kubelet) (finish func()) {
	cue := make(chan struct{})
	k.On(api.StepRepair, harness.After(cue, p.cures(k)))
	return func() { close(cue) }
}

// curedByReboot has the detector start anew with the node.
func (p *pool) curedByReboot(k *harness.Kubelet) {
	k.On(api.StepReboot, func(context.Context, *corev1.Pod) harness.Outcome {
		assert.True(p.t, p.cordoned(k))
		k.PowerOff()
		p.cure(k)
		k.PowerOn()
		return harness.Outcome{}
	})
}

func (p *pool) spec(lines []string) string {
	return strings.Join(append(lines, "nodeSelector: {matchLabels: {pool: "+p.name+"}}"), "\n")
}

func (p *pool) policy(lines ...string) { p.CreateRepairPolicy(p.t, p.name, p.spec(lines)) }
func (p *pool) plan(lines ...string)   { p.CreatePlan(p.t, p.name, p.spec(lines)) }

func (p *pool) create(kind, name, spec string) {
	p.t.Helper()
	_, err := p.TryKubectl(p.t, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: %s", api.GroupVersion, kind, name, spec), "create", "--filename=-")
	harness.Must(p.t, err)
}

func (p *pool) herald(args ...string) string {
	p.t.Helper()
	said, err := exec.CommandContext(p.t.Context(), harness.Binary(p.t, "kubectl-herald"), append(args, "--kubeconfig="+p.Kubeconfig)...).CombinedOutput()
	require.NoError(p.t, err, "%s", said)
	return string(said)
}

func (p *pool) cordoned(k *harness.Kubelet) bool { return p.Node(p.t, k.Name).Spec.Unschedulable }

// record returns the node's repairs, or nil.
func (p *pool) record(k *harness.Kubelet) *api.NodeUpgrade {
	return p.Upgrades(p.t, api.RepairsPlanName)[k.Name]
}

func (p *pool) await(k *harness.Kubelet, phase api.Phase, reason api.Reason) api.NodeUpgradeStatus {
	p.t.Helper()
	return p.WaitForPhase(p.t, api.RepairsPlanName, k.Name, phase, reason).Status
}

// awaitRun returns the node's run with this number, from 1, once it has ended.
func (p *pool) awaitRun(k *harness.Kubelet, number int) api.Run {
	p.t.Helper()
	return p.WaitForUpgrade(p.t, api.RepairsPlanName, k.Name, fmt.Sprint("the end of run ", number), func(u *api.NodeUpgrade) bool {
		return len(u.Status.History) >= number && u.Status.History[number-1].EndedAt != nil
	}).Status.History[number-1]
}

// awaitRepaired checks that the run with this number had just these actions, and that the node has no mark of ours left.
func (p *pool) awaitRepaired(k *harness.Kubelet, number int, actions ...api.RepairActionType) {
	p.t.Helper()
	run := p.awaitRun(k, number)
	assert.Equal(p.t, api.ReasonSucceeded, run.Reason)
	assert.Equal(p.t, actions, run.Repair.Actions)
	node := p.Node(p.t, k.Name)
	assert.False(p.t, node.Spec.Unschedulable)
	assert.Empty(p.t, protections(node))
}

func protections(node *corev1.Node) (found []string) {
	for _, key := range []string{"cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt", keepsMedik8sOff} {
		if metav1.HasAnnotation(node.ObjectMeta, key) || metav1.HasLabel(node.ObjectMeta, key) {
			found = append(found, key)
		}
	}
	return found
}

func (p *pool) awaitPolicy(reason api.Reason, checks ...func(api.RepairPolicyStatus) bool) api.RepairPolicyStatus {
	p.t.Helper()
	return p.WaitForRepairPolicy(p.t, p.name, reason, checks...)
}

func unhealthy(count int32) func(api.RepairPolicyStatus) bool {
	return func(status api.RepairPolicyStatus) bool { return status.Unhealthy == count }
}

// awaitHeard waits until just these topics have been announced of a node, or of a policy as a whole.
func (p *pool) awaitHeard(subject string, want ...notice.Topic) {
	p.t.Helper()
	harness.Eventually(p.t, fmt.Sprint(want, " to be announced of ", subject), func() error {
		heardMutex.Lock()
		defer heardMutex.Unlock()
		var topics []notice.Topic
		for _, a := range heard {
			if a.Node == subject || a.Node == "" && a.Policy == subject {
				topics = append(topics, a.Topic)
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(topics)), slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("these were: %v", topics)
		}
		return nil
	})
}
