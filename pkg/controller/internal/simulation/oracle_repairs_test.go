package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// This file checks repairs: invariant 7, and what invariants 1 to 5 ask of them.

var (
	unexplained    = newRule("7, repair: nothing is repaired for a fault that our own unfinished work, or a request, explains")
	noStorm        = newRule("7, repair: nothing begins while too many nodes show a fault")
	sickLongEnough = newRule("7, repair: a fault has held for its time, since any storm and any change of leader")
	oncePerRung    = newRule("7, repair: each action runs once for each step of the ladder")
	personNeeded   = newRule("7, repair: a node that needs a person stays out until it is put back")
	replacedSafely = newRule("7, repair: only a Node that something would replace is deleted")
	sickFound      = newRule("7, repair: a node that stays sick gets in line")
	noFenceLeft    = newRule("7, repair: a remediator's object goes once its repair has ended, however late it was created")
)

// ladderPlace is how far the actions that have really reached a Node have come.
type ladderPlace struct {
	// upgrade is the record that counts them. A person who deletes it starts the count again.
	upgrade types.UID
	next    int
	at      time.Time
	// putBack has the attempts that came before the last put-back.
	putBack map[attempt]bool
}

func isRepair(u *v1alpha1.NodeUpgrade) bool { return u.Spec.PlanName == v1alpha1.RepairsPlanName }

func shows(node *corev1.Node, fault v1alpha1.Fault) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == fault.Type && c.Status == fault.Status })
}

// under is the fact that the policy stands, and selects the node.
func under(policy *v1alpha1.RepairPolicy, nodeName string) func(objects) bool {
	return func(then objects) bool {
		was, node := then[policies][policy.Name], then.node(nodeName)
		return was != nil && was.GetUID() == policy.UID && node != nil &&
			labels.ValidatedSetSelector(policy.Spec.NodeSelector.MatchLabels).Matches(labels.Set(node.Labels))
	}
}

// plainlyFaulty is the fact that the node shows one of the policy's faults, and that nothing could excuse it.
func plainlyFaulty(policy *v1alpha1.RepairPolicy, nodeName string) func(objects) bool {
	return func(then objects) bool {
		node := then.node(nodeName)
		return under(policy, nodeName)(then) &&
			slices.ContainsFunc(policy.Spec.Conditions, func(c v1alpha1.SickCondition) bool { return shows(node, c.Fault()) }) &&
			!goesAway(node) && !joining(node) && len(then.requestsFor(nodeName)) == 0 &&
			!slices.ContainsFunc(then.recordsOf(nodeName), func(u *v1alpha1.NodeUpgrade) bool { return !isRepair(u) && u.Status.Claim != nil })
	}
}

// stormOver returns a policy of the node under which too many nodes have shown a fault since that version, or nil.
func (o *oracle) stormOver(m *machine, since int) *v1alpha1.RepairPolicy {
	s := o.run.store
	for _, policy := range all[*v1alpha1.RepairPolicy](s.objects, policies) {
		faulty := count(o.run.machines, func(other *machine) bool { return s.always(since, plainlyFaulty(policy, other.name)) })
		if faulty > policy.Spec.MaxUnhealthy.IntValue() && s.always(since, under(policy, m.name)) {
			return policy
		}
	}
	return nil
}

// noteFaults starts the clock of each fault that the Node has begun to show.
func (o *oracle) noteFaults(node *corev1.Node) {
	since := o.nodes[node.Name].faultySince
	for fault := range sickAfter {
		if shows(node, fault) && since[fault].IsZero() {
			since[fault] = o.run.clock.Now()
		}
	}
}

// noteSurvey is for a leader that has seen all, and so cannot have missed a storm, or a fault's end.
func (o *oracle) noteSurvey() {
	for _, m := range o.run.machines {
		history := o.nodes[m.name]
		for fault := range history.faultySince {
			if node := m.node(); node == nil || !shows(node, fault) {
				delete(history.faultySince, fault)
			} else if o.stormOver(m, o.run.store.version) != nil {
				history.faultySince[fault] = o.run.clock.Now()
			}
		}
	}
}

// checkSick is for the cordon with which a repair begins.
func (o *oracle) checkSick(m *machine, u *v1alpha1.NodeUpgrade) {
	o.checkRepairWanted(m, u)
	// One that gave its slot back between two actions goes on where it was.
	if u.Status.Attempt != nil && len(u.Status.Attempt.Repair.Actions) > 0 {
		return
	}
	o.require(!o.cacheShowed(func(then objects) bool { return o.run.isRequested(then, m.name) }), unexplained, "%s is repaired while it is requested", m.name)
	held := false
	for fault, since := range o.nodes[m.name].faultySince {
		held = held || min(o.run.clock.Since(since), o.run.clock.Since(o.run.leader.startedAt)) >= sickAfter[fault]
	}
	o.require(held, sickLongEnough, "%s is repaired, and has shown %v", m.name, o.nodes[m.name].faultySince)
}

// checkRepairWanted is for the cordon, and for each action.
func (o *oracle) checkRepairWanted(m *machine, u *v1alpha1.NodeUpgrade) {
	if storm := o.stormOver(m, o.run.writer.began); storm != nil {
		o.require(false, noStorm, "%s is repaired in a storm of %s", m.name, storm.Name)
	}
	for _, other := range o.outages {
		o.require(other.node != m.name || other.by == u.Spec.PlanName || o.hasEnded(other), unexplained, "%s is repaired while %s works on it", m.name, other.by)
	}
	o.require(!o.knew(func(then objects) bool {
		return !slices.ContainsFunc(all[*v1alpha1.RepairPolicy](then, policies), func(policy *v1alpha1.RepairPolicy) bool {
			return under(policy, m.name)(then) && !policy.Spec.Paused
		})
	}), reasonStands, "%s is repaired under no policy", m.name)
	o.require(!o.knewOfNode(m.name, leaving), notLeaving, "%s is repaired while it is leaving", m.name)
	o.require(!o.knewOfNode(m.name, agentSaysTerminating), clearOfNotices, "%s is repaired, and the agent says that it is terminating", m.name)
	o.checkWelcome(m, u)
}

// hasEnded tells whether the outage only waits for its node. A record that says that it is at work is believed.
func (o *oracle) hasEnded(out *outage) bool {
	m, u := o.run.machine(out.node), o.run.store.upgrade(out.by, out.node)
	if out.mere || out.lost {
		return true
	}
	atWork := u != nil && fleet.Working(&u.Status) && u.Status.Attempt.Result == ""
	return !atWork && !o.rebootsFor(m, out) && (o.actingPod(m, out.by) == nil || !o.cacheShowed(ofNode(m.name, nodestate.Ready)))
}

// checkAction is for the pod, the object or the condition with which an action begins, as the controller sends it.
func (o *oracle) checkAction(m *machine, u *v1alpha1.NodeUpgrade, action v1alpha1.RepairActionType) {
	what, history, drain := fmt.Sprintf("the action %s on %s", action, m.name), o.nodes[m.name], o.run.repairTerms.Drain
	o.takeOut(m, u)
	o.checkQuorum(m)
	o.checkRepairWanted(m, u)
	o.require(!o.knew(func(then objects) bool {
		return then[upgrades][u.Name].GetDeletionTimestamp() != nil && ofNode(m.name, nodestate.Ready)(then)
	}), reasonStands, "%s began for a NodeUpgrade that is deleted, on a node that is Ready", what)
	// A sick node's pods can hang, so none is waited for beyond its grace period, or beyond the drain's timeout.
	began := o.outageOf(m.name, u.Spec.PlanName).at
	o.noteStuckVolumes(m.node())
	timedOut := o.run.clock.Since(began) >= drainTimeout || history.volumeStuckAt.Sub(began) >= volumeTimeout
	if drain.OnTimeout = v1alpha1.OnTimeoutForce; timedOut || !o.knewOfNode(m.name, nodestate.Ready) {
		drain.Mode = v1alpha1.DrainCordon
	}
	o.checkDrained(m, drain)
	switch action {
	case v1alpha1.RepairReboot:
		o.checkFreshWord(m)
	case v1alpha1.RepairStep:
		history.answerNeededAfter = o.run.store.version
	default:
		o.climb(m, u.UID, action)
	}
}

func actionOf(pod *corev1.Pod) v1alpha1.RepairActionType {
	if stepOf(pod) == v1alpha1.StepReboot {
		return v1alpha1.RepairReboot
	}
	return v1alpha1.RepairStep
}

// climb is for an action that reaches the machine, or another program. Those that could not begin are passed over.
func (o *oracle) climb(m *machine, upgrade types.UID, action v1alpha1.RepairActionType) {
	place, ladder := &o.nodes[m.name].ladder, o.run.ladder()
	if place.upgrade != upgrade || o.run.clock.Since(place.at) >= recurrence {
		place.upgrade, place.next = upgrade, 0
	}
	ahead := slices.Index(ladder[place.next:], action)
	o.require(ahead >= 0, oncePerRung, "%s got %s again, after %v", m.name, action, ladder[:place.next])
	place.next, place.at = place.next+ahead+1, o.run.clock.Now()
	o.actions[action]++
}

// checkDelegation is for a remediator's object, or for the condition ReplacementRequested.
func (o *oracle) checkDelegation(nodeName string, action v1alpha1.RepairActionType) {
	m, u := o.run.machine(nodeName), o.run.store.upgrade(v1alpha1.RepairsPlanName, nodeName)
	if m.node() != nil && u != nil && u.Status.NodeUID == m.node().UID && !o.run.writer.late {
		o.checkAction(m, u, action)
	}
}

// checkNodeDeletion is for the controller's own.
func (o *oracle) checkNodeDeletion(node *corev1.Node) {
	o.require(isKarpenters(node) && nodestate.ReplacementRequested(node), replacedSafely, "%s was deleted", node.Name)
}

// notePutBack is for a person's edit of a repair's record.
func (o *oracle) notePutBack(before, after *v1alpha1.NodeUpgrade) {
	if after == nil || after.DeletionTimestamp != nil || after.Spec.RetryNonce != before.Spec.RetryNonce {
		history := o.nodes[before.Spec.NodeName]
		history.ladder.next, history.ladder.putBack, history.needsPerson = 0, map[attempt]bool{}, false
		for number := range before.Status.Attempts {
			history.ladder.putBack[attempt{before.UID, fmt.Sprint(number)}] = true
		}
	}
}

// noteCallOff lets a replacement that was withdrawn before anybody had begun it come again.
func (o *oracle) noteCallOff(m *machine, was, is *v1alpha1.NodeUpgradeStatus) {
	if was.Attempt != nil && was.Attempt.Repair.Action == v1alpha1.RepairReplace && is.Attempt == nil && is.Repair != nil &&
		is.Repair.Tried < was.Repair.Tried && !o.knewOfNode(m.name, leaving) && !o.knewOfNode(m.name, nodestate.Terminating) {
		o.nodes[m.name].ladder.next = min(o.nodes[m.name].ladder.next, int(is.Repair.Tried))
	}
}

// allowedRepairMove lets one action follow another, which counts as a new attempt. A Node that is lost in one needs a person.
func allowedRepairMove(was, is *v1alpha1.NodeUpgradeStatus) bool {
	acts := []v1alpha1.Phase{v1alpha1.PhaseApplying, v1alpha1.PhaseRebooting, v1alpha1.PhaseOutOfService}
	if slices.Contains(acts, is.Phase) && is.Phase != was.Phase {
		lost := is.Phase == v1alpha1.PhaseOutOfService && is.Attempt.NodeDeleted
		return (is.Attempts == was.Attempts+1 || lost) && (was.Phase == v1alpha1.PhaseDraining || changesNode(was.Phase))
	}
	return is.Phase != v1alpha1.PhaseFailed && allowedMove(was, is)
}

func (o *oracle) checkRepairsAtRest() {
	o.checkRemediationsGone()
	stored := o.run.store.objects
	for _, m := range o.run.machines {
		u := stored.upgrade(v1alpha1.RepairsPlanName, m.name)
		for _, policy := range all[*v1alpha1.RepairPolicy](stored, policies) {
			if plainlyFaulty(policy, m.name)(stored) && !o.mayBeInStorm(m) {
				o.require(u != nil && u.Status.Attempt != nil, sickFound, "%s stays sick under %s", m.name, policy.Name)
			}
		}
		if node := m.node(); node != nil {
			o.require(!nodestate.ReplacementRequested(node), finishes, "%s is left with ReplacementRequested", m.name)
		}
	}
}

func (o *oracle) mayBeInStorm(m *machine) bool {
	stored := o.run.store.objects
	return slices.ContainsFunc(all[*v1alpha1.RepairPolicy](stored, policies), func(policy *v1alpha1.RepairPolicy) bool {
		return under(policy, m.name)(stored) && policy.Spec.MaxUnhealthy.IntValue() < count(o.run.machines, func(other *machine) bool {
			return under(policy, other.name)(stored) && slices.ContainsFunc(policy.Spec.Conditions, func(c v1alpha1.SickCondition) bool { return shows(other.node(), c.Fault()) })
		})
	})
}

// checkRemediationsGone leaves a late object whose record is gone to the garbage collector.
func (o *oracle) checkRemediationsGone() {
	for _, object := range all[client.Object](o.run.store.objects, remediations) {
		owner := metav1.GetControllerOf(object)
		record, _ := o.run.store.objects[upgrades][owner.Name].(*v1alpha1.NodeUpgrade)
		owned := record != nil && record.UID == owner.UID
		o.require(owned && fleet.Working(&record.Status) || !owned && o.run.landedLate[object.GetUID()], noFenceLeft,
			"the remediation %s of %s is left", object.GetName(), owner.Name)
	}
}
