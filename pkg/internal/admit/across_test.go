package admit

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/cordon"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// This file is about owners that wait for one another, or take over from one another.

func planOf(t *testing.T, name, spec string) *job.Owner {
	source := &v1alpha1.UpgradePlan{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{maxUnavailable: 9, "+spec+"}"), &source.Spec))
	return job.OfPlan(plan.Compile(source))
}

func only(node string) string { return "nodeSelector: {matchLabels: {name: " + node + "}}, " }

// pendingNodes are Ready, and need a reboot.
func pendingNodes(names ...string) (nodes []*corev1.Node) {
	for _, name := range names {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}}
		node.Status.Conditions = []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue}, {Type: notice.ConditionUpgradePending, Status: corev1.ConditionTrue},
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// rulingsOf lists what one owner's nodes are told.
func rulingsOf(f *fleet.Fleet, owner string) string {
	var told []string
	for _, ruling := range Decide(f, world).Rulings {
		if ruling.Place.Job.Owner.Name == owner {
			told = append(told, ruling.Name+":"+cmp.Or(string(ruling.Wait.Reason), "go"))
		}
	}
	slices.Sort(told)
	return strings.Join(told, " ")
}

func TestPlansDoNotWaitForADependencyThatLeavesItsRestToThem(t *testing.T) {
	const installs = "steps: {apply: {image: a}}, reboot: {policy: Never}, "
	under := func(plans ...*job.Owner) *fleet.Fleet {
		return fleet.New(now, fleet.NewIntent(append(plans, planOf(t, "all", "")), nil, nil), pendingNodes("a", "b"), nil)
	}
	f := under(planOf(t, "db", only("a")+"dependsOn: [all]"), planOf(t, "gpu", only("b")+"dependsOn: [all]"))
	assert.Equal(t, "a:go", rulingsOf(f, "db"))
	assert.Equal(t, "b:go", rulingsOf(f, "gpu"))

	f = under(planOf(t, "db", only("a")+"dependsOn: [all], paused: true"), planOf(t, "gpu", only("b")+"dependsOn: [all], paused: true"),
		planOf(t, "later", only("b")+installs+"dependsOn: [all]"))
	assert.Equal(t, "b:WaitingForDependency", rulingsOf(f, "later"), "nobody waits for this one")

	f = under(planOf(t, "db", only("a")+"dependsOn: [between]"), planOf(t, "gpu", only("b")+"dependsOn: [between]"),
		planOf(t, "between", only("b")+installs+"dependsOn: [all]"))
	assert.Equal(t, "b:go", rulingsOf(f, "between"))

	f = under(planOf(t, "db", only("a")+"dependsOn: [all]"), planOf(t, "gpu", only("b")))
	assert.Equal(t, "a:WaitingForDependency", rulingsOf(f, "db"), "the other goes by itself")

	all := planOf(t, "all", "")
	behindCanary := fleet.NewUpgrade(all, "b")
	behindCanary.Status.Phase, behindCanary.Status.Reason = v1alpha1.PhaseQueued, v1alpha1.ReasonAwaitingCanaries
	behindCanary.Status.Attempt = &v1alpha1.Attempt{Trigger: v1alpha1.TriggerUpgradePending, Revision: all.Revision}
	intent := fleet.NewIntent([]*job.Owner{planOf(t, "db", only("a")+"dependsOn: [all]"), all}, nil, nil)
	f = fleet.New(now, intent, pendingNodes("a", "b"), []*v1alpha1.NodeUpgrade{behindCanary})
	assert.Equal(t, "a:go", rulingsOf(f, "db"), "the rest waits for the node that is left to it")
}

func TestARequestedNodeThatIsDownCountsWhileItsCordonIsLifted(t *testing.T) {
	nodes := pendingNodes("a", "b")
	cordon.Hold(nodes[0], notice.HolderPlanPrefix+v1alpha1.RequestsPlanName, cordon.Unschedulable)
	nodes[0].Spec.Unschedulable, nodes[0].Status.Conditions = false, nil
	requests := job.OfRequests([]*v1alpha1.MaintenanceRequest{{Spec: v1alpha1.MaintenanceRequestSpec{NodeName: "a"}}}, nil, now)
	source := &v1alpha1.UpgradePlan{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1alpha1.UpgradePlanSpec{CountUnavailable: v1alpha1.CountOurs}}
	plans := []*job.Owner{job.OfPlan(plan.Compile(source))}
	// Another plan's claim keeps the request from a slot of its own.
	busy := []*v1alpha1.NodeUpgrade{fleet.NewUpgrade(&job.Owner{Name: "other"}, "a")}
	busy[0].Status.Claim = &v1alpha1.Claim{}
	assert.Contains(t, rulingsOf(fleet.New(now, fleet.NewIntent(plans, requests, nil), nodes, busy), "p"), "b:WaitingForSlot")
	assert.Contains(t, rulingsOf(fleet.New(now, fleet.NewIntent(plans, nil, nil), nodes, busy), "p"), "b:go")
}

func TestRequestsThatCordonedTwoControlPlaneNodesWhileTheyWereDownTakeTurns(t *testing.T) {
	nodes := pendingNodes("a", "b")
	var requests []*v1alpha1.MaintenanceRequest
	for _, node := range nodes {
		node.Labels["node-role.kubernetes.io/control-plane"] = ""
		cordon.Hold(node, notice.HolderPlanPrefix+v1alpha1.RequestsPlanName, cordon.Unschedulable)
		requests = append(requests, &v1alpha1.MaintenanceRequest{})
	}
	requests[0].Spec.NodeName, requests[1].Spec.NodeName = "a", "b"
	owner := job.OfRequests(requests, nil, now)
	f := fleet.New(now, fleet.NewIntent(nil, owner, nil), nodes, nil)
	record := func(node string, phase v1alpha1.Phase, claim *v1alpha1.Claim) {
		upgrade := fleet.NewUpgrade(owner, node)
		upgrade.Status = v1alpha1.NodeUpgradeStatus{Phase: phase, Attempt: &v1alpha1.Attempt{Revision: owner.Revision}, Claim: claim}
		f.SetUpgrade(upgrade.Name, upgrade)
	}
	record("a", v1alpha1.PhaseQueued, nil)
	record("b", v1alpha1.PhaseQueued, nil)
	assert.Equal(t, "a:go b:ControlPlaneBusy", rulingsOf(f, owner.Name))
	record("a", v1alpha1.PhaseOutOfService, &v1alpha1.Claim{Slot: true})
	assert.Equal(t, "b:ControlPlaneBusy", rulingsOf(f, owner.Name))
}

// failedRecord has failed in its apply step.
func failedRecord(owner *job.Owner, node string) *v1alpha1.NodeUpgrade {
	record := fleet.NewUpgrade(owner, node)
	record.Status.Phase = v1alpha1.PhaseFailed
	record.Status.Attempt = &v1alpha1.Attempt{Trigger: v1alpha1.TriggerRevision, Revision: owner.Revision, Lasting: true}
	return record
}

func TestWhatAPlanHasStagedIsItsOwnUnderANewName(t *testing.T) {
	const prepares, installs = "steps: {prepare: {image: a}}, ", "steps: {apply: {image: a}}, reboot: {policy: Never}, "
	for name, c := range map[string]struct {
		old, renamed string
		halted       bool
		want         string
	}{
		"prepared":            {prepares, prepares + "paused: true", false, "a:PlanConflict"},
		"for other work":      {prepares, prepares + "paused: true, revision: other", false, "a:go"},
		"for other nodes":     {prepares, prepares + only("b"), false, "a:go"},
		"installed":           {installs, installs + "paused: true", false, "a:go"},
		"installed, and halt": {installs, installs, true, "a:PlanConflict"},
	} {
		old, renamed := planOf(t, "old", c.old), planOf(t, "renamed", c.renamed)
		staged := fleet.NewUpgrade(old, "a")
		staged.Status.Staged = &v1alpha1.StagedChange{Revision: old.Revision}
		records := []*v1alpha1.NodeUpgrade{staged}
		if c.halted {
			records = append(records, failedRecord(renamed, "b"))
		}
		f := fleet.New(now, fleet.NewIntent([]*job.Owner{renamed, planOf(t, "reboots", only("a"))}, nil, nil), pendingNodes("a", "b"), records)
		assert.Equal(t, c.want, rulingsOf(f, "reboots"), name)
		assert.NotContains(t, rulingsOf(f, "renamed"), "PlanConflict", name)
	}
}

func TestARenamedPlanThatIsNotHaltedLeavesItsFailedNodeAlone(t *testing.T) {
	const spec = "steps: {apply: {image: a}}, reboot: {policy: Never}, maxFailures: 2, "
	failed := failedRecord(planOf(t, "old", spec), "a")
	under := func(spec string) string {
		intent := fleet.NewIntent([]*job.Owner{planOf(t, "renamed", spec)}, nil, nil)
		return rulingsOf(fleet.New(now, intent, pendingNodes("a", "b"), []*v1alpha1.NodeUpgrade{failed}), "renamed")
	}
	assert.Equal(t, "a:PlanConflict b:go", under(spec))
	assert.Equal(t, "a:go b:go", under(spec+"revision: mended"))
	failed.Spec.RetryNonce = "again"
	assert.Equal(t, "a:go b:go", under(spec))
}

func TestRequestedNodesThatWereCordonedWhileDownAreDrainedWithinTheBudget(t *testing.T) {
	nodes := pendingNodes("a", "b", "c")
	requests := []*v1alpha1.MaintenanceRequest{{}, {}}
	requests[0].Spec.NodeName, requests[1].Spec.NodeName = "a", "b"
	owner := job.OfRequests(requests, nil, now)
	f := fleet.New(now, fleet.NewIntent([]*job.Owner{planOf(t, "all", "")}, owner, nil), nodes[2:], nil)
	for _, node := range nodes[:2] {
		cordon.Hold(node, notice.HolderPlanPrefix+v1alpha1.RequestsPlanName, cordon.Unschedulable)
		upgrade := fleet.NewUpgrade(owner, node.Name)
		upgrade.Status = v1alpha1.NodeUpgradeStatus{Phase: v1alpha1.PhaseQueued, Attempt: &v1alpha1.Attempt{Revision: owner.Revision}}
		f.SetNode(node.Name, node)
		f.SetUpgrade(upgrade.Name, upgrade)
	}
	assert.Equal(t, "a:go b:WaitingForSlot", rulingsOf(f, owner.Name))
}

func TestOfTwoPlansThatHavePreparedANodeOneStillGoesOnceItHasItsSlot(t *testing.T) {
	a, b, nodes := planOf(t, "a", "steps: {prepare: {image: a}}"), planOf(t, "b", "steps: {prepare: {image: b}}"), pendingNodes("n")
	prepared := func(owner *job.Owner, phase v1alpha1.Phase) *v1alpha1.NodeUpgrade {
		record := fleet.NewUpgrade(owner, "n")
		record.Status.Phase, record.Status.Attempt = phase, &v1alpha1.Attempt{Trigger: v1alpha1.TriggerRevision, Revision: owner.Revision}
		return record
	}
	for _, phase := range []v1alpha1.Phase{v1alpha1.PhaseQueued, v1alpha1.PhaseDraining, v1alpha1.PhaseRebooting} {
		f := fleet.New(now, fleet.NewIntent([]*job.Owner{a, b}, nil, nil), nodes, []*v1alpha1.NodeUpgrade{prepared(a, phase), prepared(b, v1alpha1.PhaseQueued)})
		assert.Zero(t, f.Rival(a.Job(v1alpha1.TriggerRevision, "n"), nodes[0]), phase)
	}
}

func TestAnInstallerMendsWhatHasFailedBeforeAnotherPlanReboots(t *testing.T) {
	installer, reboots := planOf(t, "installer", "steps: {apply: {image: a}}, reboot: {policy: Never}, paused: true"), planOf(t, "reboots", "")
	prepares := planOf(t, "os", "steps: {prepare: {image: b}}")
	queued := func(owner *job.Owner, failed bool) *v1alpha1.NodeUpgrade {
		record := failedRecord(owner, "a")
		record.Status.Phase, record.Status.Staged = v1alpha1.PhaseQueued, &v1alpha1.StagedChange{Revision: owner.Revision, Failed: failed}
		return record
	}
	under := func(other *job.Owner, records ...*v1alpha1.NodeUpgrade) string {
		return rulingsOf(fleet.New(now, fleet.NewIntent([]*job.Owner{installer, other}, nil, nil), pendingNodes("a"), records), other.Name)
	}
	assert.Equal(t, "a:go", under(reboots, queued(installer, false)), "nothing has failed")
	assert.Equal(t, "a:PlanConflict", under(reboots, queued(installer, true)))
	assert.Equal(t, "a:PlanConflict", under(prepares, queued(installer, true), queued(prepares, false)))
	installer = planOf(t, "firmware", "steps: {apply: {image: c}}, paused: true")
	assert.Equal(t, "a:go", under(prepares, queued(installer, true), queued(prepares, true)), "two that retry would wait for each other")
}
