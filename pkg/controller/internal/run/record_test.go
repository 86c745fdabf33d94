package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/cordon"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

const keeps = "onFailure: {keepCordoned: true}, "

func TestWhatOutlivesAPlan(t *testing.T) {
	check(t, []story{
		{"", "ended", "discarded"},
		{"", "hold ended", "Pending NotSelected"},
		{"", "hold ended back", "Queued Held"},
		{"", "hold deleted", "Pending Held"},
		{"", "workload protected grant answer ended", "Pending NotSelected"},
		{"", toReboot + "ended", "Rebooting AwaitingReboot out"},
		{"", toReboot + "ended succeeds boot+clean answer", "Completed Succeeded"},
		{applies, toApply + "runs ended", "Applying StepRunning out"},
		{applies, toApply + "runs ended succeeds+clean answer", "Completed Succeeded"},
		{applies, toApply + "runs ended succeeds answer", "Failed PlanDeleted"},
		{applies + keeps, toApply + "runs ended succeeds answer", "Failed PlanDeleted"},
		{applies + keeps, toApply + "runs ended fails", "Failed StepFailed out"},
		{applies + keeps, toApply + "fails ended back", "Failed StepFailed out"},
		{applies + keeps, toApply + "fails ended retry", "Pending NotSelected"},
		{applies + never, toApply + "succeeds ended back", "Completed Succeeded"},
		{"steps: {prepare: {image: p}}", "grant runs ended", "Preparing StepRunning"},
	})
}

func TestAFailureWithoutThePlanOutlivesItsReturnWithAnotherNonce(t *testing.T) {
	w := newWorld(t, applies)
	w.Owner.UID = "first"
	w.tell(toApply + "runs ended fails")
	w.own(applies + "retryNonce: in-git")
	w.Owner.UID = "second"
	w.settle()
	assert.Equal(t, v1alpha1.PhaseFailed, w.Upgrade.Status.Phase)
}

func TestACanaryThatARequestHadOutWhileItsPlanWasGoneSoaksAnew(t *testing.T) {
	w := newWorld(t, withCanary).tell(rebooted + "ended")
	requests := notice.HolderPlanPrefix + v1alpha1.RequestsPlanName
	cordon.Hold(w.Node, requests, cordon.Unschedulable)
	w.tell("second boot")
	cordon.Lift(w.Node, requests, cordon.Unschedulable)
	require.Equal(t, "Completed Succeeded", w.tell("second back").standing())
	assert.Equal(t, w.Now, w.Upgrade.Status.Canary.Soak.StartedAt.Time)

	assert.Equal(t, "Failed CanaryWentDown", newWorld(t, withCanary).tell(rebooted+"ended boot back").standing())
}

func TestAChannelsFirstAnswerForgivesNoNodeThatVanishedBeforeIt(t *testing.T) {
	w := newWorld(t, applies+"version: v1.35.2").tell(toApply + "runs")
	w.own(applies + "channel: 'https://example.com/stable'")
	assert.Equal(t, "Failed NodeVanished", w.tell("deleted back").standing())
}

func TestARenamedPlanInheritsWhatWasCompletedWhileItQueued(t *testing.T) {
	w := newWorld(t, applies).tell("workload protected grant")
	old := fleet.NewUpgrade(&job.Owner{Name: "old"}, "n")
	old.Status.CompletedRevision = w.Owner.Revision
	w.Siblings = append(w.Siblings, old)
	w.settle()
	assert.Equal(t, v1alpha1.PhaseCompleted, w.Upgrade.Status.Phase)
	assert.False(t, w.Node.Spec.Unschedulable)
}

func TestARenamedPlanInheritsThoughAnotherNameHasDoneTheSameSince(t *testing.T) {
	w := newWorld(t, applies)
	for i, name := range []string{"pruned", "standing"} {
		other := fleet.NewUpgrade(&job.Owner{Name: name}, "n")
		other.Status.CompletedRevision, other.Status.CompletedAt = w.Owner.Revision, fleet.Micro(epoch.AddDate(0, 0, i-2))
		w.Siblings = append(w.Siblings, other)
	}
	w.Plans = []*plan.Plan{plan.Compile(&v1alpha1.UpgradePlan{ObjectMeta: metav1.ObjectMeta{Name: "standing"}})}
	w.settle()
	assert.Equal(t, v1alpha1.PhaseCompleted, w.Upgrade.Status.Phase)
}

func TestAStepIsKilledOnlyAfterItsTimeoutAndTheAgentsWord(t *testing.T) {
	for words, runs := range map[string]bool{
		"runs ended answer":              true,
		"runs hour":                      true,
		"runs hour retry":                true,
		"runs hour minute+answer":        true,
		"runs hour minute+answer answer": false,
		"runs hour answer":               false,
		"runs ended hour answer":         false,
	} {
		w := newWorld(t, applies).tell(toApply + words)
		assert.Equal(t, runs, len(w.Pods) > 0, words)
		assert.Equal(t, runs, w.Node.Spec.Unschedulable, words)
	}
}

func TestOthersWorkIsNoFailure(t *testing.T) {
	check(t, []story{
		{"", "tainted grant", "Queued NodeLeaving"},
		{"", "workload protected grant answer tainted", "Queued NodeLeaving"},
		{"", toReboot + "tainted down deleted", "discarded"},
		{"", toReboot + "down tainted deleted", "Failed NodeVanished"},
		{applies, toApply + "fails tainted deleted", "Failed NodeVanished"},
		{applies, "windows", "Pending UnsupportedNode"},
		{onEvents, "event grant answer second hour unlisted", "Completed NothingToDo"},
		{onEvents, "event grant answer second hour uncordon", "Pending EventOutlivedTry"},
	})
}

func TestARequestKeepsItsCordon(t *testing.T) {
	check(t, []story{
		{"request", "down", "Queued Due out"},
		{"request", "down up", "Queued Due out"},
		{"request", "down ended", "discarded"},
		{"request", "down grant hour", "Draining NodeNotReady out"},
		{"request", "down grant hour up second", "OutOfService Drained out"},
		{"request", "workload protected grant hour", "Draining DrainTimeout out"},
	})
}

func TestAFailedRequestKeepsANodeThatRegistersAgain(t *testing.T) {
	w := newWorld(t, "request").tell("workload protected grant")
	w.Upgrade.Status.Phase, w.Upgrade.Status.Claim.KeptOut = v1alpha1.PhaseFailed, true
	// The slot has been carried over to a new Node, which is Ready and has no mark of ours.
	w.Node = newWorld(t, "").Node
	w.settle()
	assert.NotNil(t, w.Upgrade.Status.Claim)
	assert.True(t, w.Node.Spec.Unschedulable)
}

func TestARequestTakesUpAClaimThatOnlyWaitedForItsWorkloads(t *testing.T) {
	w := newWorld(t, "request").tell("grant second")
	claim := w.Upgrade.Status.Claim
	claim.Idle, claim.Recovery = true, &v1alpha1.Recovery{BackAt: fleet.Micro(w.Now)}
	assert.True(t, w.tell("deleted+replaced").Upgrade.Status.Claim.Slot)
	assert.False(t, fleet.Back(w.Upgrade.Status.Claim) || w.Upgrade.Status.Claim.Idle)
}

func TestAnUpdateIsStagedOnTheBootOnWhichItsStepRuns(t *testing.T) {
	assert.Equal(t, "first+", newWorld(t, applies).tell("grant boot second").Upgrade.Status.Staged.BootID)
}

func TestARefusedRequestLosesNeitherAnExcuseNorAnObstacle(t *testing.T) {
	refuse := func(w *world, words ...string) *State {
		for _, word := range words {
			happenings[word](w)
		}
		w.Refusal, w.Known = assert.AnError, everything|LiveUpgrade
		state, _, _ := Next(&w.Observed)
		require.NotNil(t, state)
		return state
	}
	assert.NotNil(t, refuse(newWorld(t, "").tell(toReboot), "tainted").Attempt.TerminatingSince)

	w := newWorld(t, applies).tell(toApply + "down+fails")
	w.Upgrade.Status.Claim.ReleaseWaitsFor, w.Upgrade.Status.Claim.StuckAt = "", nil
	assert.True(t, fleet.Stuck(refuse(w).Claim, w.Now))
}

func TestWhatIsStagedCountsAsFailedUntilItsRetrySucceeds(t *testing.T) {
	w := newWorld(t, applies+"reboot: {policy: Never}")
	assert.False(t, w.tell("grant second").Upgrade.Status.Staged.Failed)
	assert.True(t, w.tell("fails retry").Upgrade.Status.Staged.Failed)
	assert.True(t, w.tell("grant second").Upgrade.Status.Staged.Failed)
	assert.False(t, w.tell("succeeds second").Upgrade.Status.Staged.Failed)
}
