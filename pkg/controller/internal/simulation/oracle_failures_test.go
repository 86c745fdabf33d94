package simulation

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// This file checks that failures stay: invariant 5.

// debt is an attempt that has changed a node and is not proven yet, or that has failed.
type debt struct {
	attempt attempt
	// plan is as it was when the work began, and labels are the node's when it went out, if they are beyond doubt.
	plan     *v1alpha1.UpgradePlan
	labels   map[string]string
	node     string
	trigger  v1alpha1.Trigger
	revision string
	// early is a failure before Applying, which the controller may drop with its node.
	early bool
	// event says that only a cloud's event was asked for. One that does not come is no failure.
	event bool
	// failedAt is the store's version at which the NodeUpgrade said so, and retryNonce its nonce at that time.
	failedAt   int
	retryNonce string
	// retried says that the plan's nonce has been edited since, and lost that the Node was deleted.
	retried, lost bool

	// What really happened on the machine.
	version                            string
	boots                              int
	staged, applied, reached, verified bool
}

func (o *oracle) openDebtFor(pod *corev1.Pod) {
	if u := o.run.store.ownerOf(pod); disrupts(pod) && u != nil && !isRepair(u) && u.Status.Attempt != nil && o.run.store.node(pod.Spec.NodeName) != nil {
		o.openDebt(u, stepOf(pod), versionOf(pod))
	}
}

func (o *oracle) openDebt(u *v1alpha1.NodeUpgrade, step v1alpha1.StepName, version string) {
	m := o.run.machine(u.Spec.NodeName)
	if d := o.debts[u.UID]; d == nil || d.attempt != currentAttempt(u) {
		o.debts[u.UID] = &debt{
			attempt: currentAttempt(u), plan: o.planOf(u), node: m.name, trigger: u.Status.Attempt.Trigger, revision: u.Status.Attempt.Revision,
			version: version, boots: m.boots, staged: step == v1alpha1.StepApply, applied: step != v1alpha1.StepApply,
		}
		if out := o.outageOf(m.name, u.Spec.PlanName); out != nil {
			o.debts[u.UID].labels = out.labels
		}
	}
	o.debts[u.UID].event = step == v1alpha1.StepMaintenance
	o.noteVersion(m.node())
	o.dropClearedDebts()
}

func (o *oracle) noteVersion(node *corev1.Node) {
	for _, d := range o.debts {
		d.reached = d.reached || d.node == node.Name && node.Status.NodeInfo.KubeletVersion >= d.version
	}
}

// noteSuccess is for a step's program that exits with 0.
func (o *oracle) noteSuccess(pod *corev1.Pod) {
	if d := o.debts[attemptOf(pod).upgrade]; d != nil && d.attempt == attemptOf(pod) {
		d.applied = d.applied || stepOf(pod) == v1alpha1.StepApply
		d.verified = d.verified || stepOf(pod) == v1alpha1.StepVerify
	}
}

func (o *oracle) checkUpgrade(c change) {
	before, _ := c.before.(*v1alpha1.NodeUpgrade)
	after, _ := c.after.(*v1alpha1.NodeUpgrade)
	if before == nil {
		return
	}
	if o.noteCompletion(before, after); o.run.writer == nil {
		if isRepair(before) {
			o.notePutBack(before, after)
		}
		return
	}
	o.checkRecordKept(before, after)
	if after != nil {
		o.checkMove(before, after)
	}
	if isRepair(before) {
		return
	}
	if before.Spec.PlanName == v1alpha1.RequestsPlanName {
		o.checkRequestRecord(before, after)
		return
	}
	if after != nil {
		o.checkCanaries(before, after)
		o.noteScaleDown(o.run.machine(after.Spec.NodeName), after)
	}
	d := o.debts[before.UID]
	if after == nil || after.DeletionTimestamp != nil {
		o.require(d == nil || d.early, failuresStay, "the controller deleted %s, which was %s", before.Name, before.Status.Phase)
		return
	}
	was, is := &before.Status, &after.Status
	switch {
	case is.Phase == v1alpha1.PhaseFailed:
		if was.Phase != v1alpha1.PhaseFailed {
			o.noteFailure(after, was.Phase)
		}
	case d == nil:
	case d.early, d.event && d.failedAt == 0 && !changesNode(is.Phase) && !o.knewOfNode(d.node, func(node *corev1.Node) bool { return !nodestate.Ready(node) }):
		delete(o.debts, after.UID)
	case d.failedAt == 0 && (is.Phase == v1alpha1.PhaseCompleted || is.Attempt != nil && is.Attempt.Result != ""):
		o.checkProof(after, d)
		delete(o.debts, after.UID)
	default:
		o.require(d.failedAt == 0 && changesNode(is.Phase) && fmt.Sprint(is.Attempts) == d.attempt.number,
			failuresStay, "%s went from %s to %s %s", after.Name, was.Phase, is.Phase, is.Reason)
	}
}

func (o *oracle) checkMove(before, after *v1alpha1.NodeUpgrade) {
	was, is, m := &before.Status, &after.Status, o.run.machine(after.Spec.NodeName)
	allowed := allowedMove
	if isRepair(after) {
		allowed = allowedRepairMove
		o.noteCallOff(m, was, is)
	}
	o.require(allowed(was, is), knownMoves, "%s went from %s to %s", after.Name, was.Phase, is.Phase)
	if is.Attempt != nil && is.Attempt.Admitted && (was.Attempt == nil || !was.Attempt.Admitted) {
		o.slots[after.Name] = &slot{cached: o.run.writer.cached}
	}
	if is.Phase == v1alpha1.PhaseOutOfService {
		o.handovers[currentAttempt(after)] = true
		if out := o.outageOf(m.name, after.Spec.PlanName); out != nil {
			out.mere = false
		}
	}
	switch {
	case m.node() == nil || m.node().UID != is.NodeUID:
	case isRepair(after) && is.Phase == v1alpha1.PhaseOutOfService && was.Phase != is.Phase:
		o.nodes[m.name].needsPerson = after.DeletionTimestamp == nil
	case is.Phase == v1alpha1.PhasePreparing && was.Phase != is.Phase && !o.run.writer.late:
		o.checkThawed(m, after.Spec.PlanName)
		o.checkWelcome(m, after)
	case is.Phase == v1alpha1.PhaseDraining && is.Claim.CordonedAt != nil && was.Phase == is.Phase && was.Claim.CordonedAt == nil:
		o.checkCordon(m, after)
	}
}

func changesNode(phase v1alpha1.Phase) bool {
	return phase == v1alpha1.PhaseApplying || phase == v1alpha1.PhaseRebooting || phase == v1alpha1.PhaseVerifying
}

func (o *oracle) noteFailure(u *v1alpha1.NodeUpgrade, from v1alpha1.Phase) {
	d, p := o.debts[u.UID], o.planOf(u)
	o.require(!o.removed[currentAttempt(u)] || u.Status.Reason != v1alpha1.ReasonNodeVanished, removalExcused, "%s failed when its node was removed", u.Name)
	if d == nil {
		d = &debt{
			plan: p, node: u.Spec.NodeName, trigger: u.Status.Attempt.Trigger, revision: u.Status.Attempt.Revision,
			early: !changesNode(from) && from != v1alpha1.PhaseCompleted,
		}
		if node := o.run.store.node(d.node); node == nil || node.UID != u.Status.NodeUID {
			// Nothing that we started had touched the Node that went.
			d.early, d.lost = true, true
		}
		o.debts[u.UID] = d
	}
	d.failedAt, d.retryNonce = o.run.store.version, u.Spec.RetryNonce
	// A retry that came during the reconcile cannot be told from one for this failure.
	d.retried = slices.ContainsFunc(o.run.store.history[o.run.writer.began:], func(c change) bool { return isRetry(c, p.Name) })
}

// isRetry does not take a plan's creation for one, whatever its nonce.
func isRetry(c change, planName string) bool {
	before, _ := c.before.(*v1alpha1.UpgradePlan)
	after, _ := c.after.(*v1alpha1.UpgradePlan)
	return before != nil && after != nil && after.Name == planName && before.Spec.RetryNonce != after.Spec.RetryNonce
}

func (o *oracle) noteRetry(c change) {
	for _, d := range o.debts {
		d.retried = d.retried || d.failedAt > 0 && isRetry(c, d.plan.Name)
	}
}

func (o *oracle) checkProof(u *v1alpha1.NodeUpgrade, d *debt) {
	steps := d.plan.Spec.Steps
	if steps == nil {
		return
	}
	// A step that is cut short is judged by the version, or by the reboot that it may cause.
	shown := d.version != "" || steps.Apply != nil && steps.Apply.MayReboot && o.run.machine(d.node).boots > d.boots
	o.require(d.applied || shown, trueSuccess, "%s succeeded, and its apply step did not", u.Name)
	o.require(d.reached, trueSuccess, "%s succeeded, and its node never reported %s", u.Name, d.version)
	o.require(d.verified || steps.Verify == nil, trueSuccess, "%s succeeded, and its verify step did not", u.Name)
}

// dropClearedDebts knows the ways in which a person clears one: a retry, a new revision, or deleting the NodeUpgrade.
func (o *oracle) dropClearedDebts() {
	for uid, d := range o.debts {
		u := o.run.store.upgrade(d.plan.Name, d.node)
		if u == nil || u.UID != uid || u.DeletionTimestamp != nil || o.digestOf(o.plans[d.plan.Name]) != d.revision ||
			d.retried || d.failedAt > 0 && d.retryNonce != u.Spec.RetryNonce {
			delete(o.debts, uid)
			delete(o.reboots, uid)
		}
	}
}

func (o *oracle) digestOf(p *v1alpha1.UpgradePlan) string {
	key := revisionKey{p.UID, p.Spec.Revision}
	if o.digests[key] == "" {
		o.digests[key] = plan.Compile(p).Digest
	}
	return o.digests[key]
}

type revisionKey struct {
	plan     types.UID
	revision string
}

// noteLoss excuses a node of which its own agent, or an autoscaler, had said, before any failure, that it would go.
func (o *oracle) noteLoss(node *corev1.Node) {
	history := o.nodes[node.Name]
	o.removed[history.blameless] = true
	for uid, d := range o.debts {
		switch {
		case d.node != node.Name || d.lost:
		case history.noticeAt > 0 && (d.failedAt == 0 || history.noticeAt < d.failedAt):
			delete(o.debts, uid)
		default:
			d.lost = true
		}
	}
	for _, out := range o.outages {
		out.lost = out.lost || out.node == node.Name
	}
}

// noteWithdrawal ends a node's excuse, once the controller cannot have missed that the notice is gone.
func (o *oracle) noteWithdrawal(m *machine) {
	history, node := o.nodes[m.name], m.node()
	if history.noticeAt > 0 && node != nil && !m.reported.doomed && !tainted(node) && o.run.leader.caughtUpWith(m.name) {
		history.noticeAt = 0
	}
}

// noteScaleDown keeps to the plainest case: a Ready node in a reboot for UpgradePending that nothing has gone wrong with.
func (o *oracle) noteScaleDown(m *machine, u *v1alpha1.NodeUpgrade) {
	a := u.Status.Attempt
	if !changesNode(u.Status.Phase) || a.Trigger != v1alpha1.TriggerUpgradePending || a.Deadline == nil || !a.Deadline.After(o.run.clock.Now()) {
		return
	}
	failed := slices.ContainsFunc(o.run.podsOn(m.name), func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed })
	// A record that says so has seen the taint before the cache has.
	seen := o.cacheShowed
	if a.TerminatingSince != nil {
		seen = o.knew
	}
	if !failed && seen(ofNode(m.name, func(node *corev1.Node) bool { return tainted(node) && nodestate.Ready(node) })) {
		o.nodes[m.name].blameless = currentAttempt(u)
	}
}

// checkNothingStaged is for a plan that takes a node out only to reboot it.
func (o *oracle) checkNothingStaged(m *machine, u *v1alpha1.NodeUpgrade) {
	if u.Status.Attempt.Trigger != v1alpha1.TriggerUpgradePending {
		return
	}
	for _, other := range o.run.store.recordsOf(m.name) {
		d := o.debts[other.UID]
		if d != nil && other.UID != u.UID && d.staged && d.boots == m.boots && !d.lost && d.failedAt > 0 {
			o.require(d.failedAt > o.run.writer.cached, notBooted, "%s took %s out to boot what %s has left", u.Spec.PlanName, m.name, other.Name)
		}
	}
}

// bearsOn tells whether a debt under another name is for the plan's work, on a node that it selects or that it would have.
func (o *oracle) bearsOn(d *debt, p *v1alpha1.UpgradePlan, selected bool) bool {
	triggers := p.Spec.Triggers
	if triggers == nil && p.Spec.Steps != nil && (p.Spec.Steps.Prepare != nil || p.Spec.Steps.Apply != nil) {
		triggers = []v1alpha1.Trigger{v1alpha1.TriggerRevision}
	} else if triggers == nil {
		triggers = []v1alpha1.Trigger{v1alpha1.TriggerUpgradePending}
	}
	sameWork := slices.Contains(triggers, d.trigger) && (d.trigger != v1alpha1.TriggerRevision || d.revision == o.digestOf(p))
	return sameWork && !d.early && (selected || d.labels != nil && matches(p, d.labels))
}

// checkNotHalted goes by the failures that were on record before the reconcile that is writing began.
func (o *oracle) checkNotHalted(p *v1alpha1.UpgradePlan, what string) {
	own, shared := sets.New[string](), sets.New[string]()
	for _, d := range o.debts {
		if d.failedAt == 0 || d.failedAt > o.run.writer.began {
			continue
		}
		selected := !d.lost && o.cacheShowed(selecting(p, d.node))
		stays := ofNode(d.node, func(node *corev1.Node) bool { return !nodestate.Terminating(node) && !leaving(node) })
		switch {
		case d.plan.Name == p.Name && (!d.early || selected && o.cacheShowed(stays)):
			own.Insert(d.node)
		case o.bearsOn(d, p, selected):
			shared.Insert(d.node)
		}
	}
	o.require(own.Len() < int(p.Spec.MaxFailures), notHalted, "%s began after %v had failed", what, sets.List(own))
	o.require(own.Union(shared).Len() < int(p.Spec.MaxFailures), haltShared, "%s began after %v had failed for another plan", what, sets.List(shared))
}
