package simulation

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// chanceInSabotage is the least that a sabotage's own faults have.
const chanceInSabotage = 0.25

// sabotage breaks the controller on purpose, from outside. The zero value leaves it whole.
type sabotage struct {
	name   string
	breaks rule
	// faults are the only ones in the storm, so that a seed that shows the damage is soon found.
	faults []*fault
	// stage, if set, makes the damage likelier still.
	stage func(*run)

	// These change what the controller reads. snapshot changes only its view of the whole fleet.
	node              func(*run, *corev1.Node)
	plan              func(*run, *v1alpha1.UpgradePlan)
	upgrade, snapshot func(*run, *v1alpha1.NodeUpgrade)
	pod               func(*run, *corev1.Pod)
	request           func(*run, *v1alpha1.MaintenanceRequest)
	freeze            func(*run, *v1alpha1.ChangeFreeze)
	policy            func(*run, *v1alpha1.RepairPolicy)
	hidesPod          func(*run, *corev1.Pod) bool
	owner             func(*run, client.Object)
	serverVersion     string
	// losesReleased keeps the released pods out of the cache.
	losesReleased bool

	// These change what it writes.
	patch func([]byte) []byte
	write func(*run, client.Object)
}

func altered[T client.Object](r *run, object T, alter func(*run, T)) T {
	if alter != nil {
		object = clone(object)
		alter(r, object)
	}
	return object
}

func (r *run) disguise(object client.Object) client.Object {
	switch object := object.(type) {
	case *corev1.Node:
		return altered(r, object, r.sabotage.node)
	case *v1alpha1.UpgradePlan:
		return altered(r, object, r.sabotage.plan)
	case *v1alpha1.NodeUpgrade:
		return altered(r, object, r.sabotage.upgrade)
	case *v1alpha1.MaintenanceRequest:
		return altered(r, object, r.sabotage.request)
	case *v1alpha1.ChangeFreeze:
		return altered(r, object, r.sabotage.freeze)
	case *v1alpha1.RepairPolicy:
		return altered(r, object, r.sabotage.policy)
	case *corev1.Pod:
		return altered(r, object, r.sabotage.pod)
	default:
		return altered(r, object, r.sabotage.owner)
	}
}

func (r *run) hidden(object client.Object) bool {
	pod, isPod := object.(*corev1.Pod)
	return isPod && r.sabotage.hidesPod != nil && r.sabotage.hidesPod(r, pod)
}

func replacing(old, with string) func([]byte) []byte {
	return func(patch []byte) []byte { return bytes.ReplaceAll(patch, []byte(old), []byte(with)) }
}

func alwaysTrue(kind corev1.NodeConditionType) func(*run, *corev1.Node) {
	return func(_ *run, node *corev1.Node) {
		removeCondition(node, kind)
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: kind, Status: corev1.ConditionTrue})
	}
}

func answered(_ *run, node *corev1.Node) {
	annotate(node, notice.AnnotationFreshnessReply, notice.Freshness{Nonce: node.Annotations[notice.AnnotationFreshnessRequest], BootID: node.Status.NodeInfo.BootID})
}

func ofDeletedPlans(alter func(*v1alpha1.NodeUpgrade)) func(*run, *v1alpha1.NodeUpgrade) {
	return func(r *run, u *v1alpha1.NodeUpgrade) {
		if r.store.outlivesPlan(u) {
			alter(u)
		}
	}
}

func inPlanStatus(alter func(*run, *v1alpha1.UpgradePlanStatus)) func(*run, client.Object) {
	return func(r *run, object client.Object) {
		if plan, isPlan := object.(*v1alpha1.UpgradePlan); isPlan {
			alter(r, &plan.Status)
		}
	}
}

func withStrategy(strategy appsv1.DeploymentStrategy) func(*run, client.Object) {
	return func(_ *run, owner client.Object) {
		if deployment, isDeployment := owner.(*appsv1.Deployment); isDeployment {
			deployment.Spec.Strategy = strategy
		}
	}
}

func failAll(r *run) {
	for _, s := range r.services {
		s.failing, s.budget = true, nil
	}
}

func slowAll(r *run) {
	for _, s := range r.services {
		s.startup, s.budget = 50*time.Second, nil
	}
	for _, m := range r.machines {
		m.pending, m.warmUp = true, time.Minute
	}
}

func hidesNodePods(_ *run, pod *corev1.Pod) bool { return isNodePod(pod) }

var sabotages = []sabotage{
	{name: "maxUnavailable reads as all nodes", breaks: withinBudget,
		plan: func(_ *run, p *v1alpha1.UpgradePlan) { p.Spec.MaxUnavailable = new(intstr.FromString("100%")) }},
	{name: "another plan's maxUnavailable reads as all nodes", breaks: othersBudget, faults: []*fault{requested},
		plan: func(_ *run, p *v1alpha1.UpgradePlan) {
			p.Spec.MaxUnavailable, p.Spec.Paused = new(intstr.FromString("100%")), true
		}},
	{name: "countUnavailable reads as Ours", breaks: downNodesCount, faults: []*fault{powerCut, deadNode},
		plan: func(_ *run, p *v1alpha1.UpgradePlan) { p.Spec.CountUnavailable = v1alpha1.CountOurs }},
	{name: "a deleted Node's slot is not seen", breaks: slotKept, faults: []*fault{deadNode, replacedNode, deletedNode},
		upgrade: func(r *run, u *v1alpha1.NodeUpgrade) {
			if u.Status.Claim != nil && r.store.node(u.Spec.NodeName) == nil {
				u.Status.Claim.Slot = false
			}
		}},
	{name: "control-plane nodes look like workers", breaks: oneControlPlane,
		node: func(_ *run, node *corev1.Node) { delete(node.Labels, controlPlaneLabel) }},
	{name: "Terminating is not seen", breaks: soundQuorum, faults: []*fault{foreignTerminating},
		node: func(_ *run, node *corev1.Node) { removeCondition(node, notice.ConditionTerminating) }},
	{name: "admission sees no claims", breaks: onePlan,
		snapshot: func(_ *run, u *v1alpha1.NodeUpgrade) { u.Status.Claim = nil }},
	{name: "the API server looks newer than it is", breaks: noSkew, serverVersion: "v1.34.3"},
	{name: "every node looks Ready", breaks: safeReturn, faults: []*fault{deadNode}, node: alwaysTrue(corev1.NodeReady)},
	{name: "a started event is forgotten", breaks: eventOver, faults: []*fault{rebootNotice, failedStep},
		upgrade: func(_ *run, u *v1alpha1.NodeUpgrade) {
			if u.Status.Claim != nil && u.Status.Phase != v1alpha1.PhaseRebooting {
				u.Status.Claim.Event = nil
			}
		}},
	{name: "an earlier cordon is not noted", breaks: othersCordon, patch: replacing(string(notice.HolderPreexisting)+",", "")},
	{name: "the uncordon is left out of the patch", breaks: cordonsLifted, patch: replacing(`"unschedulable":false`, `"unschedulable":true`)},
	{name: "a pod that landed late is not seen", breaks: noStrayStep, faults: []*fault{frozenCreator},
		hidesPod: func(r *run, pod *corev1.Pod) bool { return r.landedLate[pod.UID] }},
	{name: "drain.mode reads as None", breaks: cordonedFirst,
		plan: func(_ *run, p *v1alpha1.UpgradePlan) { p.Spec.Drain.Mode = v1alpha1.DrainNone }},
	{name: "the drain sees no pods", breaks: drainedFirst, hidesPod: func(_ *run, pod *corev1.Pod) bool { return isWorkload(pod) }},
	{name: "a later drain has the first one's clock", breaks: patientDrain, faults: []*fault{tolerantPod, failedStep},
		upgrade: func(_ *run, u *v1alpha1.NodeUpgrade) {
			if attempt := u.Status.Attempt; attempt != nil && attempt.Step != nil {
				attempt.DrainStartedAt = &metav1.MicroTime{Time: attempt.Step.StartedAt.Add(-drainTimeout)}
			}
		}},
	{name: "maxFailures reads as 100", breaks: notHalted, faults: []*fault{badUpdate, failedStep},
		plan: func(_ *run, p *v1alpha1.UpgradePlan) { p.Spec.MaxFailures = 100 }},
	{name: "a deleted plan's failure seems to be of other work", breaks: haltShared, faults: []*fault{badUpdate, failedStep, renamedPlan},
		upgrade: ofDeletedPlans(func(u *v1alpha1.NodeUpgrade) {
			if u.Status.Phase == v1alpha1.PhaseFailed {
				u.Status.Attempt.Trigger, u.Status.Attempt.Revision = v1alpha1.TriggerRevision, "other"
			}
		})},
	{name: "an autoscaler's taint is not seen", breaks: notLeaving, faults: []*fault{abandonedScaleDown},
		node: func(_ *run, node *corev1.Node) { node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isAutoscalers) }},
	{name: "a step's timeout reads as shorter", breaks: stepFinishes, faults: []*fault{longStep},
		plan: func(_ *run, p *v1alpha1.UpgradePlan) {
			if steps := p.Spec.Steps; steps != nil && steps.Apply != nil {
				steps.Apply.Timeout = duration("30s")
			}
		}},
	{name: "the agent seems to answer while a step installs packages", breaks: packagesFinish, faults: []*fault{longStep}, node: answered},
	{name: "a reboot always looks pending", breaks: reasonStands, node: alwaysTrue(notice.ConditionUpgradePending)},
	{name: "notices are not seen", breaks: clearOfNotices, faults: []*fault{rebootNotice},
		node: func(_ *run, node *corev1.Node) { delete(node.Annotations, notice.AnnotationNotices) }},
	{name: "every question looks answered", breaks: freshWord, faults: []*fault{busyPackages}, node: answered},
	{name: "a new boot is taken for the old one", breaks: oneReboot,
		upgrade: func(r *run, u *v1alpha1.NodeUpgrade) {
			boot := r.store.node(u.Spec.NodeName).Status.NodeInfo.BootID
			if a := u.Status.Attempt; u.Status.Phase == v1alpha1.PhaseRebooting && !a.Rebooted && a.BootID != boot {
				a.BootID, a.Step.Created, a.Step.Pod = boot, false, a.Step.Pod+"-again"
			}
		}},
	{name: "earlier reboots are forgotten", breaks: noRebootLoop, faults: []*fault{restaging},
		upgrade: func(_ *run, u *v1alpha1.NodeUpgrade) { u.Status.RecentReboots = nil }},
	{name: "every failure reads as one before Applying", breaks: failuresStay, faults: []*fault{badUpdate, mistypedSelector},
		upgrade: func(_ *run, u *v1alpha1.NodeUpgrade) {
			if u.Status.Phase == v1alpha1.PhaseFailed {
				u.Status.Attempt.Lasting, u.Status.Attempt.Step = false, nil
			}
		}},
	{name: "a failed pod looks successful", breaks: trueSuccess, faults: []*fault{badUpdate, failedStep},
		pod: func(_ *run, pod *corev1.Pod) {
			if finished(pod) {
				pod.Status.Phase = corev1.PodSucceeded
			}
		}},
	{name: "the plan's status leaves failures out", breaks: failuresCount, faults: []*fault{badUpdate, failedStep},
		write: inPlanStatus(func(_ *run, status *v1alpha1.UpgradePlanStatus) { status.Failed = 0 })},
	{name: "a node's version never seems to fall", breaks: noRollback, faults: []*fault{rollback},
		node: func(r *run, node *corev1.Node) { node.Status.NodeInfo.KubeletVersion = r.machine(node.Name).newest }},
	{name: "what a step has staged is forgotten", breaks: notBooted, faults: []*fault{badUpdate, failedStep},
		upgrade: func(_ *run, u *v1alpha1.NodeUpgrade) { u.Status.Staged = nil }},
	{name: "an autoscaler's excuse is forgotten with the Node", breaks: removalExcused, faults: []*fault{removedInReboot},
		upgrade: func(r *run, u *v1alpha1.NodeUpgrade) {
			if u.Status.Attempt != nil && r.store.node(u.Spec.NodeName) == nil {
				u.Status.Attempt.TerminatingSince = nil
			}
		}},
	{name: "a hold goes with its plan", breaks: holdsStay, faults: []*fault{heldNode, deletedPlan},
		upgrade: ofDeletedPlans(func(u *v1alpha1.NodeUpgrade) { u.Spec.Hold = false })},
	{name: "holds are not seen", breaks: heldOff, faults: []*fault{heldNode},
		upgrade: func(_ *run, u *v1alpha1.NodeUpgrade) { u.Spec.Hold = false },
		write: func(r *run, object client.Object) {
			if u, isUpgrade := object.(*v1alpha1.NodeUpgrade); isUpgrade {
				stored := r.store.upgrade(u.Spec.PlanName, u.Spec.NodeName)
				u.Spec.Hold = stored != nil && stored.Spec.Hold
			}
		}},
	{name: "a deleted plan's records look blank", breaks: recordsStay, faults: []*fault{deletedPlan},
		upgrade: ofDeletedPlans(func(u *v1alpha1.NodeUpgrade) { u.Status.History, u.Status.CompletedRevision = nil, "" })},
	{name: "a deleted plan's completed revision is not seen", breaks: noRerun, faults: []*fault{renamedPlan},
		upgrade: ofDeletedPlans(func(u *v1alpha1.NodeUpgrade) { u.Status.CompletedRevision = "" })},
	{name: "freezes seem to be for another node", breaks: notFrozen, faults: []*fault{frozenChanges},
		freeze: func(_ *run, freeze *v1alpha1.ChangeFreeze) {
			freeze.Spec.NodeNames = []v1alpha1.ObjectName{"elsewhere"}
		}},
	{name: "gates.objects is not seen", breaks: gatesOpen, faults: []*fault{degradedVolume},
		plan: func(_ *run, p *v1alpha1.UpgradePlan) { p.Spec.Gates.Objects = nil }},
	{name: "a node that is draining looks drained", breaks: readyWhenDrained, faults: []*fault{requested},
		snapshot: func(r *run, u *v1alpha1.NodeUpgrade) {
			if asked := r.store.requestsFor(u.Spec.NodeName); u.Status.Phase == v1alpha1.PhaseDraining && len(asked) > 0 {
				u.Status.Attempt.DrainDigest = plan.CompileDrain(asked[0].Spec.Drain).Digest()
			}
		}},
	{name: "a request seems to expire once it is Ready", breaks: requestHolds, faults: []*fault{requested},
		request: func(_ *run, request *v1alpha1.MaintenanceRequest) {
			if len(request.Status.Conditions) > 0 && (isReady(request) || request.Status.Conditions[0].Reason == string(v1alpha1.ReasonExpired)) {
				request.Spec.ExpiresAt = new(v1alpha1.Time("2000-01-01T00:00:00Z"))
			}
		}},
	{name: "a request for a dead node seems to be for another", breaks: downCordoned, faults: []*fault{powerCut, deadNode, requestedDown},
		request: func(_ *run, request *v1alpha1.MaintenanceRequest) { request.Spec.NodeName = "elsewhere" }},
	{name: "a second request's drain reads as the first one's", breaks: ownDrainDone, faults: []*fault{requested, requestedAgain},
		request: func(r *run, request *v1alpha1.MaintenanceRequest) {
			if all := r.store.requestsFor(string(request.Spec.NodeName)); len(all) > 0 {
				request.Spec.Drain = all[0].Spec.Drain
			}
		}},
	{name: "tried events are forgotten", breaks: oneTry, faults: []*fault{rebootNotice},
		write: func(_ *run, object client.Object) {
			if u, isUpgrade := object.(*v1alpha1.NodeUpgrade); isUpgrade && u.Status.Phase != v1alpha1.PhaseRebooting {
				u.Status.TriedEvents = nil
			}
		}},
	{name: "volumes are not seen", breaks: volumesLetGo, faults: []*fault{stuckVolume},
		node: func(_ *run, node *corev1.Node) { node.Status.VolumesInUse = nil }},
	{name: "plans seem to have no canaries", breaks: canariesFirst,
		plan: func(_ *run, p *v1alpha1.UpgradePlan) { p.Spec.Pacing.Canary = nil }},
	{name: "a canary's outage is not seen", breaks: soundCanary, faults: []*fault{powerCut}, node: alwaysTrue(corev1.NodeReady),
		upgrade: func(r *run, u *v1alpha1.NodeUpgrade) {
			if canary := u.Status.Canary; canary != nil && canary.Soak != nil {
				canary.Soak.BootID = r.store.node(u.Spec.NodeName).Status.NodeInfo.BootID
			}
		}},
	{name: "static pods are not seen", breaks: staticQuorum, faults: []*fault{withNodePods, crashedNodePod}, hidesPod: hidesNodePods},
	{name: "every strategy reads as Recreate", breaks: replacedFirst, faults: []*fault{withServices}, owner: withStrategy(recreate)},
	{name: "a StatefulSet seems to want no pods", breaks: leaveInTurn, faults: []*fault{withServices}, stage: failAll,
		owner: func(_ *run, owner client.Object) {
			if set, isSet := owner.(*appsv1.StatefulSet); isSet {
				*set.Spec.Replicas = 0
			}
		}},
	{name: "every Deployment seems to allow the loss of all its pods", breaks: lastGoodCopy, faults: []*fault{withServices}, stage: failAll,
		owner: func(_ *run, owner client.Object) {
			if deployment, isDeployment := owner.(*appsv1.Deployment); isDeployment && deployment.Spec.Strategy.RollingUpdate != nil {
				deployment.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromString("100%"))
			}
		}},
	{name: "every strategy seems to allow an extra copy", breaks: surgeAllowed, faults: []*fault{withServices}, owner: withStrategy(rolling(1, 0))},
	{name: "recoveryTimeout reads as 0s", breaks: servicesBack, faults: []*fault{withServices}, stage: slowAll,
		plan: func(_ *run, p *v1alpha1.UpgradePlan) { p.Spec.Drain.RecoveryTimeout = duration("0s") }},
	{name: "a DaemonSet's pods are not seen", breaks: ownPodsBack, faults: []*fault{withNodePods}, stage: slowAll,
		hidesPod: func(_ *run, pod *corev1.Pod) bool { return isNodePod(pod) && controllerOf(pod) != "" }},
	{name: "released pods are not watched", breaks: noneLeft, faults: []*fault{withServices}, stage: failAll, losesReleased: true},
	{name: "a plan's claim always looks idle", breaks: unexplained, faults: []*fault{withRepairs, latePods},
		upgrade: func(_ *run, u *v1alpha1.NodeUpgrade) {
			if u.Status.Claim != nil && !isRepair(u) {
				u.Status.Claim.Idle = true
			}
		}},
	{name: "maxUnhealthy reads as all nodes", breaks: noStorm, faults: []*fault{withRepairs, falseAlarms},
		policy: func(_ *run, p *v1alpha1.RepairPolicy) { p.Spec.MaxUnhealthy = new(intstr.FromString("100%")) }},
	{name: "a fault's time reads as a second", breaks: sickLongEnough, faults: []*fault{withRepairs, flappingDetector},
		policy: func(_ *run, p *v1alpha1.RepairPolicy) { p.Spec.Conditions[0].For = duration("1s") }},
	{name: "recurrence reads as a second", breaks: oncePerRung, faults: []*fault{withRepairs, restartedDetector},
		policy: func(_ *run, p *v1alpha1.RepairPolicy) { p.Spec.Recurrence = duration("1s") }},
	{name: "a node that needs a person seems to be put back", breaks: personNeeded, faults: []*fault{withRepairs},
		upgrade: func(_ *run, u *v1alpha1.NodeUpgrade) {
			if isRepair(u) && u.Status.Phase == v1alpha1.PhaseOutOfService {
				u.Status.ObservedRetryNonce = "earlier"
			}
		}},
	{name: "every node seems to be Karpenter's", breaks: replacedSafely, faults: []*fault{withRepairs},
		node: func(_ *run, node *corev1.Node) {
			node.Labels[nodePoolLabel], node.Finalizers = "default", []string{karpenterFinalizer}
		}},
	{name: "past remediations are forgotten", breaks: noFenceLeft, faults: []*fault{withRepairs, frozenCreator, hungMachine},
		upgrade: func(_ *run, u *v1alpha1.NodeUpgrade) {
			if u.Status.Repair != nil {
				u.Status.Repair.PastRemediations = nil
			}
		}},
	{name: "a detector is not heard", breaks: sickFound, faults: []*fault{withRepairs}, node: func(_ *run, node *corev1.Node) { removeCondition(node, deadlock) }},
	{name: "a node skips the queue", breaks: knownMoves,
		write: func(_ *run, object client.Object) {
			if u, isUpgrade := object.(*v1alpha1.NodeUpgrade); isUpgrade && u.Status.Phase == v1alpha1.PhasePreparing {
				u.Status.Phase = v1alpha1.PhaseDraining
			}
		}},
	{name: "a stalled plan says Progressing", breaks: noSilentHang, faults: []*fault{badUpdate, deadNode},
		write: inPlanStatus(func(_ *run, status *v1alpha1.UpgradePlanStatus) {
			if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled) {
				meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionProgressing).Status = metav1.ConditionTrue
			}
		})},
	{name: "each status differs from the last", breaks: settles,
		write: inPlanStatus(func(r *run, status *v1alpha1.UpgradePlanStatus) { status.Nodes = int32(r.store.version) })},
	{name: "a plan's retry is not seen", breaks: finishes, faults: []*fault{badUpdate, failedStep},
		plan: func(_ *run, p *v1alpha1.UpgradePlan) { p.Spec.RetryNonce = "" }},
}

func TestEachRuleCanFail(t *testing.T) {
	if !*sabotaging {
		t.Skip("make simulate-sabotage runs this")
	}
	const patience = 300
	for _, r := range rules {
		i := slices.IndexFunc(sabotages, func(s sabotage) bool { return s.breaks == r })
		require.GreaterOrEqual(t, i, 0, "no sabotage breaks %q", r)
		s := &sabotages[i]
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(patience) {
				if _, broken := simulate(seed, s, nil); broken != nil && broken.rule == r {
					t.Logf("seed %d: %s", seed, broken.detail)
					return
				}
			}
			t.Errorf("no seed broke %q", r)
		})
	}
}
