package run

import (
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/cordon"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/repair"
	"github.com/node-herald/node-herald/pkg/internal/workload"
)

func init() {
	maps.Copy(happenings, map[string]func(*world){
		"sick":      func(w *world) { w.set("KernelDeadlock", corev1.ConditionTrue, "") },
		"well":      func(w *world) { w.set("KernelDeadlock", corev1.ConditionFalse, "") },
		"unplugged": func(w *world) { w.set(corev1.NodeNetworkUnavailable, corev1.ConditionTrue, "") },
		"pruned":    func(w *world) { w.policies = []*plan.Policy{} },
		"recreated": func(w *world) { w.govern(w.spec) },
		"day":       func(w *world) { w.Now = w.Now.Add(leftAloneFor) },
		"unfenced":  func(w *world) { w.Remediation.Failed = true },
		"fencing":   func(w *world) { w.Remediation.Processing = true },
		"karpenter": func(w *world) {
			w.Node.Labels["karpenter.sh/nodepool"], w.Node.Finalizers = "default", []string{"karpenter.sh/termination"}
		},
		"falls": func(w *world) {
			w.Now = w.Now.Add(time.Second)
			w.set(corev1.NodeReady, corev1.ConditionUnknown, "")
			w.Node.Status.Conditions[len(w.Node.Status.Conditions)-1].LastTransitionTime.Time = w.Now
		},
		"storm": func(w *world) {
			w.others = []*corev1.Node{w.Node.DeepCopy()}
			w.others[0].Name = "other"
		},
		"erased":      func(w *world) { w.Upgrade.DeletionTimestamp = &metav1.Time{Time: w.Now} },
		"delayed":     func(w *world) { w.Remediation.Exists, w.Upgrade.Status.Attempt.Step.Created = false, false },
		"release":     func(w *world) { w.Upgrade.Spec.Hold = false },
		"removed":     func(w *world) { w.Remediation.Exists = false },
		"undeletable": func(w *world) { w.deleteRefusal = errors.New("forbidden") },
		"late":        func(w *world) { w.Remediation.Exists = true },
		"restart":     func(w *world) { w.watch = repair.Watch{} },
		"requested":   func(w *world) { w.excused = true },
		"unnamed":     func(w *world) { w.policies[0].Spec.Conditions = w.policies[0].Spec.Conditions[1:] },
		"no-network":  func(w *world) { w.set(corev1.NodeNetworkUnavailable, corev1.ConditionTrue, "") },
		"labelled":    func(w *world) { w.Node.Labels["karpenter.sh/nodepool"] = "default" },
	})
}

func (w *world) govern(actions string) {
	source := &v1alpha1.RepairPolicy{}
	source.Name, w.spec = "p", actions
	require.NoError(w.t, yaml.UnmarshalStrict([]byte(`{conditions: [{type: KernelDeadlock, status: "True", for: 1m}, `+
		`{type: Ready, status: Unknown, for: 1m}], actions: [`+actions+`]}`), &source.Spec))
	w.policies = []*plan.Policy{plan.CompilePolicy(source)}
}

func sickWorld(t *testing.T, actions string) *world {
	w := newWorld(t, "")
	w.govern(actions)
	w.Upgrade = fleet.NewUpgrade(&job.Owner{Name: v1alpha1.RepairsPlanName}, "n")
	return w
}

const (
	byStep      = "{type: Step, step: {image: a}}, "
	byReboot    = "{type: Reboot}, "
	byRemediate = "{type: Remediate, template: {apiVersion: a/v1, kind: FenceTemplate, namespace: n1, name: t}}, "
	byReplace   = "{type: Replace}, "
	// rebootAsked brings a node to the creation of its reboot pod.
	rebootAsked = "sick minute grant second answer"
)

func TestTheLadder(t *testing.T) {
	for _, s := range []story{
		{"", "sick second", "Completed NothingToDo"},
		{"", "sick minute", "Queued Due"},
		{"", "sick minute well", "Completed NothingToDo"},
		{"", "sick minute grant well", "Completed NothingToDo"},
		{"", "workload+sick minute grant well+empty second", "Rebooting AwaitingAgent out"},
		{"", rebootAsked, "Rebooting AwaitingReboot out"},
		{"", rebootAsked + " boot", "Verifying AwaitingHealth out"},
		{"", rebootAsked + " boot well", "Completed Succeeded"},
		{"", rebootAsked + " boot unplugged+well", "Verifying AwaitingHealth out"},
		{"", rebootAsked + " boot minute", "OutOfService NeedsPerson out"},
		{"", rebootAsked + " boot minute well pruned hour", "OutOfService NeedsPerson out"},
		{"", rebootAsked + " boot minute retry", "Completed PutBack"},
		{"", rebootAsked + " boot minute retry minute grant", "Rebooting AwaitingAgent out"},
		{"", rebootAsked + " boot well pruned recreated sick minute grant", "OutOfService NeedsPerson out"},
		{"", rebootAsked + " boot well day sick minute grant", "Rebooting AwaitingAgent out"},
		{"", rebootAsked + " fails", "OutOfService NeedsPerson out"},
		{"", "sick minute grant 20m", "OutOfService NeedsPerson out"},
		{"", "down minute grant", "OutOfService NeedsPerson out"},
		{"", "sick minute grant falls", "Rebooting NodeNotReady out"},
		{"", "sick minute grant falls up answer", "Rebooting AwaitingReboot out"},
		{"", "sick minute grant falls 20m", "OutOfService NeedsPerson out"},
		{byReboot + byReplace, "workload+sick minute grant well+falls second", "Draining NodeNotReady out"},
		{byReplace, "workload+protected+sick minute grant well", "Completed NothingToDo"},
		{byStep + byReboot, "sick minute grant second succeeds minute storm hour", "Completed NothingToDo"},
		{byReboot + byReplace, rebootAsked + " boot restart+minute", "Verifying AwaitingHealth out"},
		{byReboot + byReplace, rebootAsked + " boot restart+minute minute second second", "Applying Replacing out"},
		{byReboot + byReplace, rebootAsked + " boot requested+minute", "Completed NothingToDo"},
		{byReboot + byReplace, rebootAsked + " boot unnamed", "Completed Succeeded"},
		{byReboot + byReplace, rebootAsked + " boot well+no-network 20m minute", "OutOfService NeedsPerson out"},
		{"", rebootAsked + " deleted hour", "OutOfService NeedsPerson"},
		{"", rebootAsked + " deleted retry", "discarded"},
		{"", rebootAsked + " deleted replaced", "discarded"},
		{byReboot + byRemediate, "down minute grant up sick minute grant", "Rebooting AwaitingAgent out"},
		{byReplace, "sick minute grant second hold", "Completed NothingToDo"},
		{byReplace, "sick minute grant second pruned", "Completed NothingToDo"},
		{"", "sick minute grant hold", "Queued Held"},
		{"", "workload+protected+sick minute grant 20m", "Rebooting AwaitingAgent out"},
		{"", "volume+sick minute grant", "Rebooting AwaitingAgent out"},
		{byStep + byReboot, "sick minute grant second succeeds well", "Completed Succeeded"},
		{byStep + byReboot, "sick minute grant second succeeds minute", "Rebooting AwaitingAgent out"},
		{byStep + byReboot, "sick minute grant second fails second", "Rebooting AwaitingAgent out"},
		{byStep + byReboot, "sick minute grant second fails well", "Completed Succeeded"},
		{byReboot + byRemediate, "down minute grant second", "Applying Remediating out"},
		{byRemediate, "down minute grant up", "Completed NothingToDo"},
		{byRemediate, "down minute grant second up", "Completed Succeeded"},
		{byRemediate, "down minute grant second fencing+up", "Applying Remediating out"},
		{byRemediate + byReplace, "down minute grant second unfenced second second", "Applying Replacing out"},
		{byRemediate + byReplace, "down minute grant second 20m second second", "Applying Replacing out"},
		{byReplace, "sick minute grant second hour", "OutOfService NeedsPerson out"},
		{byReplace, "labelled+sick minute grant second", "Applying Replacing out"},
		{byReplace, "karpenter+sick minute grant second", "discarded"},
		{"", "sick minute grant erased", "Pending ReturningToService"},
		{"", "down minute grant erased", "OutOfService NeedsPerson out"},
		{"", "down minute grant erased up", "Pending ReturningToService"},
		{"", "down minute grant erased deleted", "Pending ReturningToService"},
		{byRemediate, "down minute grant second hour erased retry minute grant second", "Applying Remediating out"},
		{byReboot + byReplace, rebootAsked + " erased falls minute minute", "Completed NothingToDo out"},
		{byReboot + byReplace, rebootAsked + " erased falls 20m", "Queued Due out"},
		{byStep + byReplace, "sick minute grant second runs erased falls minute minute", "Completed NothingToDo out"},
		{byReplace, "down minute grant second restart", "Applying Replacing out"},
		{byReplace, "sick minute grant second storm", "Applying Replacing out"},
		{byReplace, "down minute grant second up", "Completed NothingToDo"},
		{byReplace + byRemediate, "sick minute grant second hold release minute grant second", "Applying Replacing out"},
		{byRemediate + byReplace, "down minute grant second erased 20m second second", "Applying Replacing out"},
		{byRemediate + byReplace, "down minute grant second erased hold 20m second second", "Queued Held out"},
	} {
		assert.Equal(t, s.want, sickWorld(t, s.spec).tell(s.words).standing(), "%s: %s", s.spec, s.words)
	}
}

func TestALaterActionThatIsCalledOffLeavesTheNodeDisrupted(t *testing.T) {
	w := sickWorld(t, byReboot+byReboot).tell(rebootAsked + " boot minute hold")
	require.Equal(t, "Queued Held", w.standing())
	assert.NotNil(t, w.Upgrade.Status.ReturnedAt, "it has had a reboot")
}

func TestADelegateFindsNoMarkOfOursInItsWay(t *testing.T) {
	w := sickWorld(t, byRemediate+byReplace).tell("down minute grant second")
	assert.Contains(t, w.done, "remediate")
	assert.False(t, cordon.RemediationExclusion.HeldBy(w.Node, w.Holder()))
	assert.True(t, cordon.DoNotDisrupt.HeldBy(w.Node, w.Holder()))

	w.tell("20m second second")
	assert.True(t, w.Remediation.TimedOut)
	assert.True(t, nodestate.ReplacementRequested(w.Node))
	assert.False(t, cordon.DoNotDisrupt.HeldBy(w.Node, w.Holder()))

	w.tell("hour")
	assert.False(t, nodestate.ReplacementRequested(w.Node))
	assert.True(t, w.Remediation.Exists, "the fence stays while a person is needed")
	w.tell("up+retry")
	assert.False(t, w.Remediation.Exists)
	assert.Equal(t, "[Remediate Replace TakeOut]", fmt.Sprint(lastRun(&w.Upgrade.Status).Repair.Actions))
}

func TestAFenceDoesNotOutliveAHeldNode(t *testing.T) {
	w := sickWorld(t, byRemediate).tell("down minute grant second unfenced second hold")
	require.True(t, w.Remediation.Exists)
	assert.False(t, w.tell("deleted").Remediation.Exists)
}

func TestAFenceThatIsCreatedAfterItsRepairIsRemoved(t *testing.T) {
	for _, words := range []string{"up", "delayed+up", "delayed+up day", "hold deleted"} {
		w := sickWorld(t, byRemediate).tell("down minute grant second " + words)
		require.False(t, w.Remediation.Exists, words)
		assert.False(t, w.tell("late").Remediation.Exists, words)
	}
}

func TestANodeWhoseFenceCannotBeDeletedStaysOutAndSaysWhy(t *testing.T) {
	w := sickWorld(t, byRemediate).tell("down minute grant second undeletable+up")
	require.True(t, w.Node.Spec.Unschedulable)
	assert.Contains(t, w.Upgrade.Status.Claim.ReleaseWaitsFor, "forbidden")
	w.deleteRefusal = nil
	assert.Equal(t, "Completed Succeeded", w.tell("second").standing())
}

func TestARepairSaysWhatOthersHaveDeleted(t *testing.T) {
	assert.Contains(t, sickWorld(t, byRemediate).tell("down minute grant second removed").Upgrade.Status.Message, "has been deleted")
	status := sickWorld(t, "").tell("down minute grant erased minute").Upgrade.Status
	assert.Contains(t, status.Message, "as soon as it is Ready")
	assert.Equal(t, status.Message, status.Claim.ReleaseWaitsFor)
}

func TestALateFenceIsLookedForEverLessOftenForAnHour(t *testing.T) {
	w := sickWorld(t, byRemediate).tell("down minute grant second up")
	ended, looks := w.Now, 0
	for _, _, wake := Next(&w.Observed); !wake.IsZero(); _, _, wake = Next(&w.Observed) {
		w.Now, looks = wake, looks+1
		require.Less(t, looks, 40)
		w.settle()
	}
	assert.GreaterOrEqual(t, w.Now.Sub(ended), time.Hour)
}

func TestAReplacedServerKeepsItsSlotUntilAnotherHasJoined(t *testing.T) {
	w := sickWorld(t, byReplace).tell("sick minute grant second")
	w.Upgrade.Status.Claim.ControlPlane = true
	assert.Equal(t, "Applying Replacing", w.tell("deleted minute").standing())
	assert.True(t, w.Upgrade.Status.Claim.Slot)
	joined := newWorld(t, "").Node
	joined.CreationTimestamp.Time, joined.Labels[nodestate.ControlPlaneLabels[0]] = w.Now, ""
	w.Nodes = append(w.Nodes, joined)
	assert.Equal(t, "discarded", w.tell("second").standing())
}

func TestASickNodeDoesNotWaitForTheWorkloadsOfTheOneThatItHasReplaced(t *testing.T) {
	w := sickWorld(t, byReplace).tell("sick minute grant second")
	w.service = &workload.Workload{Scaled: true, Desired: 1}
	w.Upgrade.Status.Claim.Recovery = &v1alpha1.Recovery{Workloads: []v1alpha1.MovedWorkload{{Ready: 1}}}
	w.Upgrade.Status.Claim.Recovery.Timeout.Duration = time.Minute
	w.Successor = w.Node.DeepCopy()
	w.Successor.UID = "second"
	require.True(t, fleet.Back(w.tell("deleted").Upgrade.Status.Claim))
	assert.EqualValues(t, "second", w.Upgrade.Status.NodeUID)
	assert.Nil(t, w.Upgrade.Status.Repair, "it starts from the first action")
}

func TestAFenceThatDeletesTheNodeAtOnceIsStillCountedAndRemoved(t *testing.T) {
	w := sickWorld(t, byRemediate).tell("down minute grant second")
	// The controller crashed between creating the object and recording that.
	w.Upgrade.Status.Attempt.Step.Created = false
	w.tell("deleted")
	assert.NotEmpty(t, w.Upgrade.Status.Repair.Remediations)
	assert.EqualValues(t, 1, w.Upgrade.Status.Repair.Tried)
}
