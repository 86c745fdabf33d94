package workload

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/internal/drain"
	"github.com/node-herald/node-herald/pkg/internal/text"
)

// This file decides which of a workload's pods may leave a node now.

// ownerPatience is how long an owner of an unknown kind gets to make another pod, which it may never do.
const ownerPatience = 5 * time.Second

// Situation is what a drain knows besides the workload.
type Situation struct {
	Node string
	Now  time.Time
	// Surge allows an extra copy, where the workload does.
	Surge bool
	// Stays reports whether the pods of another node can be counted on, and Movable whether a pod could run on any other.
	Stays   func(nodeName string) bool
	Movable func(*corev1.Pod) bool
	// Coming says that others of its pods are on their way to other nodes.
	Coming bool
	// WaitingSince is when the wait for a replacement began. OutOfPatience says that it has lasted too long, and GivenUp that it was ended.
	WaitingSince           time.Time
	OutOfPatience, GivenUp bool
	// Placed says that a replacement has had a node during the wait.
	Placed bool
	// Refused says that a release has just been tried, and has failed.
	Refused bool
}

// Move has each pod in either Evict or Keep.
type Move struct {
	Evict, Keep []*corev1.Pod
	// Edits release pods of Keep, or restore them.
	Edits []Edit
	// Awaited says what the replacement is doing, if one is waited for. Blocked says that it is not expected to get Ready any more.
	Awaited string
	Blocked bool
	// Placed says that it has a node, and Unseen that the scheduler has yet to look at it.
	Placed, Unseen bool
	// GiveUp says why the wait should end without one.
	GiveUp string
}

// Move takes those of its pods that have to leave the node.
func (w *Workload) Move(leaving []*corev1.Pod, s Situation) Move {
	ready, released := filter(leaving, Ready), filter(leaving, Released)
	slices.SortFunc(ready, byName)
	served := slices.ContainsFunc(w.Pods, func(pod *corev1.Pod) bool {
		return w.Available(pod, s.Now) && !Released(pod) && pod.Spec.NodeName != s.Node && s.Stays(pod.Spec.NodeName)
	})
	surges := func(pod *corev1.Pod) bool { return s.Surge && w.NoSurge(pod) == "" }
	switch {
	case w.Gone || w.Scaled && w.Desired == 0 || len(ready) == 0:
		return Move{Evict: leaving}
	case len(released) > 0 && (s.GivenUp || !surges(released[0])):
		return keep(leaving, leaving).edit(released, Restore)
	case len(released) > 0:
		return w.moveReleased(leaving, released, served, s)
	case s.GivenUp || served && !w.shutForGood(ready[0]) || !s.Movable(ready[0]):
		return Move{Evict: leaving}
	}
	room := max(0, int(w.MaxSurge)-len(filter(w.Pods, func(pod *corev1.Pod) bool { return Released(pod) && pod.DeletionTimestamp == nil })))
	switch {
	case surges(ready[0]) && w.shutForGood(ready[0]):
		// A node that goes first may be releasing a pod at this very moment.
		if !s.Now.IsZero() && s.Now.Sub(s.WaitingSince) < time.Second && s.Coming {
			room = 0
		}
		return w.release(keep(leaving, ready), ready[:min(room, len(ready))], s)
	case served:
	case surges(ready[0]):
		return w.release(keep(leaving, ready[:1]), ready[:min(room, 1)], s)
	case len(ready) > 1 && !s.Coming && w.shut(ready[0]):
		// There is no replacement to wait for until the budget lets a sibling go.
		return keep(leaving, ready[:1])
	case len(ready) > 1 || s.Coming || w.restarting(ready[0], s):
		return w.await(keep(leaving, ready[:1]), s)
	}
	return Move{Evict: leaving}
}

// restarting reports whether another pod is on its way for reasons of its own, such as an update, and is not yet slower than this one was.
func (w *Workload) restarting(last *corev1.Pod, s Situation) bool {
	const least, most = 30 * time.Second, 10 * time.Minute
	limit := min(most, max(least, 3*ReadySince(last).Sub(last.CreationTimestamp.Time))) + w.MinReady
	return w.Scaled && w.Desired > 1 && !s.Now.IsZero() && slices.ContainsFunc(w.Pods, func(pod *corev1.Pod) bool {
		crashed := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
		if pod.DeletionTimestamp != nil {
			return pod.DeletionTimestamp.After(s.Now)
		}
		return pod.Spec.NodeName != s.Node && pod.Spec.NodeName != "" && !w.Available(pod, s.Now) && !crashed &&
			s.Now.Sub(pod.CreationTimestamp.Time) < limit
	})
}

func keep(leaving, kept []*corev1.Pod) Move {
	return Move{Keep: kept, Evict: filter(leaving, func(pod *corev1.Pod) bool { return !slices.Contains(kept, pod) })}
}

func (m Move) edit(pods []*corev1.Pod, change func(*corev1.Pod) Edit) Move {
	for _, pod := range pods {
		m.Edits = append(m.Edits, change(pod))
	}
	return m
}

func (w *Workload) release(m Move, pods []*corev1.Pod, s Situation) Move {
	switch {
	case len(pods) == 0:
		return w.await(m, s)
	case s.OutOfPatience && s.Refused:
		m.GiveUp = "Its pod could not be released from its ReplicaSet."
		return m
	}
	m.Awaited, m.Unseen = "It is being started.", true
	return m.edit(pods, w.Release)
}

// moveReleased keeps the pod's siblings while a budget is shut, or they would take the eviction that its replacement makes possible.
func (w *Workload) moveReleased(leaving, released []*corev1.Pod, served bool, s Situation) Move {
	pod, serving := released[0], filter(released, Ready)
	var held []*corev1.Pod
	if len(w.BudgetsOf(pod)) > 0 || !served && len(serving) == 0 {
		held = filter(leaving, func(pod *corev1.Pod) bool { return Ready(pod) && !Released(pod) })
	}
	replaced := len(filter(w.Pods, func(pod *corev1.Pod) bool { return Ready(pod) && !Released(pod) })) >= int(w.Desired)
	if len(serving) == 0 || served && (replaced || !w.shut(pod)) {
		return keep(leaving, held)
	}
	m := keep(leaving, slices.Concat(serving, held))
	elsewhere := filter(w.Pods, func(pod *corev1.Pod) bool {
		return w.Available(pod, s.Now) && !Released(pod) && pod.Spec.NodeName != s.Node
	})
	if !replaced || len(elsewhere) == 0 {
		return w.await(m, s)
	}
	// Patience does not end this wait: the pod is the only copy that is not about to be lost.
	first := slices.MinFunc(elsewhere, byName)
	m.Awaited, m.Placed = "Pod "+first.Namespace+"/"+first.Name+" is Ready, but its node "+first.Spec.NodeName+" is going too.", true
	return m
}

func byName(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) }

// await says what the replacement is doing, and whether to wait for it any longer.
func (w *Workload) await(m Move, s Situation) Move {
	own := filter(w.Pods, func(pod *corev1.Pod) bool { return !Released(pod) })
	wanted := filter(own, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	find := func(pods []*corev1.Pod, is func(*corev1.Pod) bool) *corev1.Pod {
		if i := slices.IndexFunc(pods, is); i >= 0 {
			return pods[i]
		}
		return nil
	}
	isNew := func(pod *corev1.Pod) bool {
		return !pod.CreationTimestamp.Time.Before(s.WaitingSince.Truncate(time.Second))
	}
	isPlaced := func(pod *corev1.Pod) bool {
		return !Ready(pod) && pod.Spec.NodeName != "" && pod.Spec.NodeName != s.Node
	}
	unplaced := find(wanted, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
	missing := len(wanted) < int(w.Desired)
	// A pod that was not Ready before says nothing of the replacement's chances.
	// But a StatefulSet makes no further pod behind one.
	placed := find(wanted, func(pod *corev1.Pod) bool {
		return isPlaced(pod) && (isNew(pod) || w.Scaled && unplaced == nil && (!missing || isApp(w.Ref, kindStatefulSet)))
	})
	young := find(wanted, func(pod *corev1.Pod) bool {
		return Ready(pod) && !w.Available(pod, s.Now) && pod.Spec.NodeName != s.Node
	})
	stopping := find(own, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil && (isApp(w.Ref, kindStatefulSet) || !w.Scaled && !s.OutOfPatience)
	})
	same := func(pod *corev1.Pod) func(*corev1.Pod) bool {
		return func(other *corev1.Pod) bool { return other.UID == pod.UID }
	}
	// Any other pod came only because the scheduler had not seen the cordon yet. It is evicted, and the next one lands elsewhere.
	returned := find(wanted, func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == s.Node && drain.ToleratesCordon(pod) && !slices.ContainsFunc(slices.Concat(m.Keep, m.Evict), same(pod))
	})
	hopeless := s.OutOfPatience
	m.Placed = young != nil || placed != nil
	switch {
	case young != nil:
		m.Awaited, hopeless = "Pod "+young.Namespace+"/"+young.Name+" has to stay Ready for minReadySeconds.", false
	case placed != nil:
		m.Awaited = Trouble(placed)
	case stopping != nil:
		// A StatefulSet's pod is made again only once it is gone.
		m.Awaited, hopeless = Trouble(stopping), false
	case unplaced != nil:
		m.Awaited, m.Unseen = Trouble(unplaced), condition(unplaced, corev1.PodScheduled).Status == ""
	case missing && w.Refusal != "":
		m.Awaited = "It cannot be created: " + strings.TrimRight(text.Line(w.Refusal, maxCauseBytes), ". ") + "."
	case missing:
		m.Awaited, m.Unseen = "It has not been created yet.", true
	case returned != nil:
		m.Awaited, hopeless = "Pod "+returned.Namespace+"/"+returned.Name+" has landed on the same node.", true
	case !w.Scaled:
		m.Awaited, hopeless = "Its owner has made no other pod.", hopeless || s.Now.Sub(s.WaitingSince) >= ownerPatience
	}
	// The last good copy stays, unless its owner allows the loss, as for a pod that is Ready only as the leader.
	if hopeless && (m.Placed || s.Placed) && w.MaxUnavailable < w.Desired {
		hopeless, m.Blocked = false, true
	}
	if m.Awaited = cmp.Or(m.Awaited, "Its other pods have yet to move."); hopeless {
		m.GiveUp = m.Awaited
	}
	return m
}

// Leaving is a workload with those of its pods that have to leave a node.
type Leaving struct {
	*Workload
	Pods []*corev1.Pod
}

// Unbegun reports whether several Ready pods are still there, none of them released. No replacement has had its chance then.
func (l Leaving) Unbegun() bool {
	return len(filter(l.Pods, Ready)) > 1 && !slices.ContainsFunc(l.Pods, Released)
}

// Services returns what to Read before these pods are grouped.
func Services(pods []*corev1.Pod) (refs []Ref) {
	for _, pod := range pods {
		if ref, serves := ServiceOf(pod); serves && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Group sorts pods by their workloads. The rest are those of Jobs, or of no owner.
func Group(pods []*corev1.Pod, known map[Ref]*Workload) (groups []Leaving, rest []*corev1.Pod) {
	for _, pod := range pods {
		ref, serves := ServiceOf(pod)
		if !serves {
			rest = append(rest, pod)
			continue
		}
		i := slices.IndexFunc(groups, func(group Leaving) bool { return group.Ref == known[ref].Ref })
		if i < 0 {
			i, groups = len(groups), append(groups, Leaving{Workload: known[ref]})
		}
		groups[i].Pods = append(groups[i].Pods, pod)
	}
	return groups, rest
}
