package run

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/drain"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/workload"
)

// This file keeps a drain from taking a service down. Package workload decides for each one.

// roomPatience is how long an autoscaler gets to make room for a replacement.
const roomPatience = 3 * time.Minute

// headStart is how long a replacement that is waited for may keep others from taking the room first.
const headStart = 2 * time.Second

// move evicts those of the pods that their workloads can spare, once the claim has on record what it has to wait for afterwards.
func (r *round) move(pods []*corev1.Pod, force bool, rest *remainder) {
	if !r.needWorkloads(workload.Services(pods)...) {
		rest.leaving = append(rest.leaving, describe(pods[0], awaitsTurn))
		return
	}
	groups, spared := workload.Group(pods, r.Workloads)
	var due []*corev1.Pod
	var edits []workload.Edit
	var roomIsWanted bool
	for _, group := range groups {
		move := workload.Move{Evict: group.Pods}
		if record := r.noteWorkload(group.Workload); record != nil && !force {
			move = r.moveOf(group, record)
			roomIsWanted = roomIsWanted || record.WaitingSince != nil && r.Now.Sub(record.WaitingSince.Time) < headStart &&
				(move.Unseen || len(move.Evict) > 0 && !move.Placed)
		}
		if edits = append(edits, move.Edits...); len(move.Keep) > 0 {
			due = append(due, move.Evict...)
		} else {
			spared = append(spared, move.Evict...)
		}
		r.describeKept(group.Workload, move, rest)
	}
	if !roomIsWanted {
		due = append(due, spared...)
	}
	attempt, stored := r.status.Attempt, &r.Upgrade.Status
	r.noteOverridden(due)
	if len(attempt.Overridden) != len(stored.Attempt.Overridden) ||
		!equality.Semantic.DeepEqual(r.status.Claim.Recovery, stored.Claim.Recovery) {
		rest.leaving, rest.unsaved = append(rest.leaving, describe(pods[0], awaitsTurn)), true
		return
	}
	if len(edits) > 0 && r.Known&PodsEdited == 0 {
		r.need(LiveUpgrade | LiveOwner | LiveNode)
		r.do(EditPods{edits})
	}
	r.evict(due, force, rest)
}

func (r *round) describeKept(w *workload.Workload, move workload.Move, rest *remainder) {
	for _, pod := range move.Keep {
		switch {
		case len(move.Edits) > 0 && r.Known&PodsEdited != 0 && r.EditError != nil:
			rest.hold(pod, fmt.Sprintf("cannot be released from its ReplicaSet, or given back to it: %v", fleet.Steady(r.EditError)))
		case move.Blocked:
			rest.held = append(rest.held, fmt.Sprintf("Pod %s/%s is kept, because its replacement does not get Ready. %s Repair %s.",
				pod.Namespace, pod.Name, move.Awaited, w.Ref))
			rest.stuck = append(rest.stuck, pod)
		case move.Awaited != "":
			rest.waiting = append(rest.waiting, describe(pod, "waits for a replacement")+" "+move.Awaited)
			rest.slow = append(rest.slow, pod)
		default:
			rest.leaving = append(rest.leaving, describe(pod, awaitsTurn))
		}
	}
}

// noteWorkload returns the claim's record of the workload, or nil for one that has nothing to lose.
func (r *round) noteWorkload(w *workload.Workload) *v1alpha1.MovedWorkload {
	switch record := recordOf(r.status.Claim, w.Ref); {
	case record != nil:
		// It may have got better since the drain began.
		record.Ready = max(record.Ready, w.ReadyCount())
		return record
	case w.Gone || w.ReadyCount() == 0:
		return nil
	}
	recovery := r.recovery()
	recovery.Workloads = append(recovery.Workloads, v1alpha1.MovedWorkload{WorkloadReference: w.Ref, Ready: w.ReadyCount()})
	return recordOf(r.status.Claim, w.Ref)
}

func recordOf(claim *v1alpha1.Claim, ref workload.Ref) *v1alpha1.MovedWorkload {
	if claim == nil || claim.Recovery == nil {
		return nil
	}
	moved := claim.Recovery.Workloads
	if i := slices.IndexFunc(moved, func(known v1alpha1.MovedWorkload) bool { return known.WorkloadReference == ref }); i >= 0 {
		return &moved[i]
	}
	return nil
}

func (r *round) recovery() *v1alpha1.Recovery {
	claim := r.status.Claim
	claim.Recovery = cmp.Or(claim.Recovery, &v1alpha1.Recovery{})
	claim.Recovery.Timeout.Duration = r.job().Drain.RecoveryTimeout.Or(plan.DefaultRecoveryTimeout)
	return claim.Recovery
}

// moveOf also keeps the clock of the workload's wait.
func (r *round) moveOf(group workload.Leaving, record *v1alpha1.MovedWorkload) workload.Move {
	r.need(Nodes | Busy)
	w, since := group.Workload, cmp.Or(record.WaitingSince, fleet.Micro(r.Now))
	// Half of the drain's time is left for the eviction that follows.
	patience := min(roomPatience, r.drainTimeout()/2)
	if r.Now.Sub(since.Time) > patience/2 && !record.Placed && (group.Unbegun() || r.roomIsDue(group.Pods[0])) {
		since = fleet.Micro(r.Now)
	}
	patienceEnd := since.Add(patience)
	short := func(claim *v1alpha1.Claim) bool {
		known := recordOf(claim, w.Ref)
		return known != nil && w.ShortOf(known.Ready)
	}
	stays := func(name string) bool { return r.stays(name, w.Ref) }
	edited, late := r.Known&PodsEdited != 0, !r.Now.Before(patienceEnd)
	move := w.Move(group.Pods, workload.Situation{
		Node: r.Node.Name, Now: r.Now, Placed: record.Placed, Surge: r.job().Drain.Surge != v1alpha1.SurgeNever, Stays: stays,
		Movable: func(pod *corev1.Pod) bool { return workload.Movable(pod, r.Nodes) },
		Coming: short(r.status.Claim) || slices.ContainsFunc(r.Busy, func(u *v1alpha1.NodeUpgrade) bool { return short(u.Status.Claim) }) ||
			w.HasReadyOn(func(name string) bool { return name != r.Node.Name && !stays(name) }),
		WaitingSince: since.Time, OutOfPatience: late, GivenUp: record.Unreplaced != "", Refused: edited && r.EditError != nil,
	})
	if late && edited && len(move.Edits) > 0 {
		// A replacement that has only now been asked for gets its whole time.
		since = fleet.Micro(r.Now)
	}
	if record.WaitingSince, record.Unreplaced = nil, cmp.Or(record.Unreplaced, move.GiveUp); move.Awaited != "" && move.GiveUp == "" {
		record.WaitingSince = since
		r.wakeAt(patienceEnd)
	}
	record.Placed = record.WaitingSince != nil && (record.Placed || move.Placed)
	return move
}

// roomIsDue reports whether a node that could take the pod went out before this one, and comes back by itself.
func (r *round) roomIsDue(pod *corev1.Pod) bool {
	return slices.ContainsFunc(r.Busy, func(other *v1alpha1.NodeUpgrade) bool {
		name, status := other.Spec.NodeName, &other.Status
		return other.Spec.PlanName != v1alpha1.RequestsPlanName && name != r.Node.Name && fleet.Working(status) &&
			status.Phase != v1alpha1.PhaseOutOfService && status.Claim != nil && status.Claim.CordonedAt.Before(r.status.Claim.CordonedAt) &&
			slices.ContainsFunc(r.Nodes, func(node *corev1.Node) bool { return node.Name == name && workload.Suits(node, pod) })
	})
}

// stays reports whether a workload's pods on another node can be counted on. Two nodes that are drained at once must not count on each
// other. So the one that was cordoned last keeps the last Ready pod. A cordon whose time is not stored yet may be the earlier one.
func (r *round) stays(nodeName string, ref workload.Ref) bool {
	i := slices.IndexFunc(r.Nodes, func(node *corev1.Node) bool { return node.Name == nodeName })
	if i < 0 || !nodestate.Lasts(r.Nodes[i]) {
		return false
	}
	return !slices.ContainsFunc(r.Busy, func(other *v1alpha1.NodeUpgrade) bool {
		claim := other.Status.Claim
		switch {
		case other.Spec.NodeName != nodeName || claim == nil || !fleet.Working(&other.Status) || other.Status.Attempt.Result != "":
			return false
		case claim.CordonedAt == nil:
			return r.Nodes[i].Spec.Unschedulable
		}
		// A drain that follows the first may find pods on which a later node has counted.
		return r.status.Phase != v1alpha1.PhaseDraining || !keepsLastPod(&other.Status, ref) ||
			cmp.Or(claim.CordonedAt.Compare(r.status.Claim.CordonedAt.Time), cmp.Compare(nodeName, r.Node.Name)) < 0
	})
}

// keepsLastPod reports whether a drain would still wait for a replacement of the workload's last Ready pod.
// One that has given up evicts that pod, and one that is over has left it to go down with the node.
func keepsLastPod(status *State, ref workload.Ref) bool {
	record, repair := recordOf(status.Claim, ref), status.Attempt.Repair
	return status.Phase == v1alpha1.PhaseDraining && (repair == nil || !repair.Undrained) && (record == nil || record.Unreplaced == "")
}

func (r *round) noteOverridden(pods []*corev1.Pod) {
	attempt := r.status.Attempt
	for _, pod := range pods {
		if name := pod.Namespace + "/" + pod.Name; drain.Protection(pod) != "" && len(attempt.Overridden) < maxPodsNamed &&
			!slices.Contains(attempt.Overridden, name) {
			attempt.Overridden = append(attempt.Overridden, name)
		}
	}
}
