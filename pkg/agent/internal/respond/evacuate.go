package respond

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/node-herald/node-herald/pkg/agent/internal/kube"
	"github.com/node-herald/node-herald/pkg/agent/internal/verdict"
	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/internal/drain"
)

const (
	// Within urgentSpan of the deadline the pods are looked at every urgentPace, and otherwise every calmPace.
	urgentSpan = 3 * time.Minute
	urgentPace = time.Second
	calmPace   = 5 * time.Second
	// A drained node is still looked at, for pods that were bound to it by name.
	drainedPace = 30 * time.Second
)

// Remaining counts the pods that have yet to leave.
type Remaining struct{ Blocked, Held, Terminating int }

// Observer is told how a drain goes.
type Observer interface {
	ObserveRemaining(Remaining)
	ObserveRemoval(deleted bool)
}

// Approver tells the notice's source to go ahead, and reports whether the source could be told.
type Approver func(context.Context, notice.Notice) (approved bool, err error)

// evacuation spares the API server repeats. Losing it, as in a restart, changes no decision.
type evacuation struct {
	job *assignment
	// nextPass is zero after a failure that the Responder's back-off paces.
	nextPass time.Time
	err      error
	// emptyPasses counts the latest passes that found the node drained.
	emptyPasses int
	hurriedFor  map[types.UID]time.Time
	blocked     map[types.UID]bool
	approved    map[verdict.Key]bool
}

func (r *Responder) forgetEvacuation() {
	r.evacuation = evacuation{}
	r.Observer.ObserveRemaining(Remaining{})
}

// evacuate makes a pass if one is due, and returns the time until the next.
func (r *Responder) evacuate(ctx context.Context, job *assignment, node *corev1.Node) (time.Duration, error) {
	e := &r.evacuation
	if e.job == nil {
		e.hurriedFor, e.blocked, e.approved = map[types.UID]time.Time{}, map[types.UID]bool{}, map[verdict.Key]bool{}
	}
	if e.job != job || !time.Now().Before(e.nextPass) {
		e.job = job
		e.nextPass, e.err = r.makePass(ctx, job.Order, node)
	}
	if e.nextPass.IsZero() {
		return time.Hour, e.err
	}
	return time.Until(e.nextPass), e.err
}

func (r *Responder) makePass(ctx context.Context, order Order, node *corev1.Node) (next time.Time, err error) {
	e := &r.evacuation
	pods, err := r.Pods.Pods(ctx, node.Name)
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot list the node's pods: %w", err)
	}
	p := schedule(order, pods, func(pod *corev1.Pod) bool { return e.hurriedFor[pod.UID].Equal(order.Deadline) }, time.Now())
	remaining := Remaining{Held: p.held, Terminating: p.terminating}
	for _, requests := range [][]drain.Request{p.ordinary, p.critical} {
		err = cmp.Or(r.remove(ctx, order, requests, &remaining), err)
	}
	r.Observer.ObserveRemaining(remaining)

	pace := order.pace(time.Now())
	if !p.drained() {
		e.emptyPasses = 0
		return earlier(time.Now().Add(pace), p.next), err
	}
	// The scheduler may not have seen the cordon yet, so one empty list does not settle it.
	if e.emptyPasses++; e.emptyPasses == 1 {
		return time.Now().Add(urgentPace), nil
	}
	if e.emptyPasses == 2 {
		r.tell(kube.Event{Object: kube.ReferenceTo(node), Reason: notice.ReasonDrained, Message: "Drained: " + order.why()})
	}
	if err := r.approve(ctx, order, node); err != nil {
		return time.Now().Add(calmPace), err
	}
	return time.Now().Add(drainedPace), nil
}

// remove evicts, and deletes what it could not evict in time. It returns one of the failures, if any.
func (r *Responder) remove(ctx context.Context, order Order, requests []drain.Request, remaining *Remaining) error {
	evictions := drain.Remove(ctx, r.Pods, requests)
	deletions := map[types.UID]drain.Outcome{}
	for _, outcome := range drain.Remove(ctx, r.Pods, overrides(order, evictions, time.Now())) {
		deletions[outcome.Pod.UID] = outcome
	}
	var failure error
	for _, eviction := range evictions {
		last := eviction
		if deletion, tried := deletions[eviction.Pod.UID]; tried {
			last = deletion
		}
		switch {
		case last.Result == drain.Accepted:
			r.evacuation.hurriedFor[last.Pod.UID] = order.Deadline
			if last.Pod.DeletionTimestamp == nil {
				remaining.Terminating++
				r.Observer.ObserveRemoval(last.Delete)
			}
			r.tell(removalEvent(order, last, eviction))
		case last.Err != nil:
			remaining.Blocked++
			if !r.evacuation.blocked[last.Pod.UID] {
				r.evacuation.blocked[last.Pod.UID] = true
				r.tell(podEvent(last.Pod, notice.ReasonEvictionBlocked, "Not evicted yet, because %s. The node has a notice: %s", obstacle(last), order.why()))
			}
			if last.Result == drain.Failed {
				failure = fmt.Errorf("cannot remove pod %s/%s: %w", last.Pod.Namespace, last.Pod.Name, last.Err)
			}
		}
	}
	return failure
}

func (r *Responder) approve(ctx context.Context, order Order, node *corev1.Node) error {
	var failures error
	for _, n := range order.Causes {
		if r.evacuation.approved[verdict.KeyOf(n)] {
			continue
		}
		approved, err := r.Approve(ctx, n)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot approve event %s: %w", n.ID, err))
			continue
		}
		r.evacuation.approved[verdict.KeyOf(n)] = true
		if approved {
			r.tell(kube.Event{Object: kube.ReferenceTo(node), Reason: notice.ReasonEventApproved, Message: "Told the cloud to go ahead: " + verdict.Describe(n)})
		}
	}
	return failures
}

func (o Order) isUrgent(now time.Time) bool {
	return !o.Deadline.IsZero() && o.Deadline.Sub(now).Abs() < urgentSpan
}

func (o Order) pace(now time.Time) time.Duration {
	if o.isUrgent(now) {
		return urgentPace
	}
	return calmPace
}

func (o Order) maxBackoff(now time.Time) time.Duration {
	if o.isUrgent(now) {
		return kube.MaxUrgentBackoff
	}
	return calmPace
}

func removalEvent(order Order, removal, eviction drain.Outcome) kube.Event {
	if removal.Delete {
		return podEvent(removal.Pod, notice.ReasonPodDeleted, "Deleted with %s to stop, at its last chance, although %s. The node has a notice: %s",
			*removal.Grace, obstacle(eviction), order.why())
	}
	return podEvent(removal.Pod, notice.ReasonPodEvicted, "Evicted with %s to stop. The node has a notice: %s", *removal.Grace, order.why())
}

func obstacle(outcome drain.Outcome) string {
	if outcome.Budget != "" {
		return fmt.Sprintf("the disruption budget %s allows no eviction", outcome.Budget)
	}
	return fmt.Sprintf("the API server answered %q", outcome.Err)
}

func podEvent(pod *corev1.Pod, reason notice.Reason, format string, args ...any) kube.Event {
	return kube.Event{
		Object:  corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Warning: true, Reason: reason, Message: fmt.Sprintf(format, args...),
	}
}
