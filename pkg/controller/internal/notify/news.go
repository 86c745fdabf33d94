package notify

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/text"
)

const (
	maxWordBytes    = 64
	maxMessageBytes = 4096

	// successLifetime is how long a success is news. Trouble is news for as long as it lasts.
	successLifetime = time.Hour
	// summaryLag is how far a plan's Ready may trail the last node's completion.
	summaryLag = time.Minute
)

// digest identifies an announcement across restarts.
type digest [8]byte

// news is an announcement that an object's present state calls for.
type news struct {
	notice.Announcement
	digest digest
	object types.UID
}

// newsOf seals an announcement. One with another occasion is announced anew.
func newsOf(object types.UID, a notice.Announcement, occasion string) news {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", object, a.Topic, occasion))
	n := news{Announcement: a, digest: digest(sum[:len(digest{})]), object: object}
	n.ID, n.Time, n.Deadline = hex.EncodeToString(n.digest[:]), encodable(n.Time), encodable(n.Deadline)
	n.Reason, n.Message = text.Line(n.Reason, maxWordBytes), text.Line(n.Message, maxMessageBytes)
	n.Source = notice.Source(text.Line(string(n.Source), maxWordBytes))
	return n
}

// encodable drops a time that JSON cannot hold, with which one node would spoil a whole batch.
func encodable(t time.Time) time.Time {
	if _, err := t.UTC().MarshalJSON(); err != nil {
		return time.Time{}
	}
	return t.UTC()
}

func (n news) stale(now time.Time) bool {
	return (n.Topic == notice.TopicNodeUpgraded || n.Topic == notice.TopicPlanCompleted) && now.Sub(n.Time) > successLifetime
}

func nodeNews(node *corev1.Node) []news {
	var all []news
	for _, kind := range []corev1.NodeConditionType{
		notice.ConditionTerminating, notice.ConditionMaintenanceScheduled, notice.ConditionRebalanceRecommended,
	} {
		condition := nodestate.Condition(node, kind)
		if condition.Status != corev1.ConditionTrue {
			continue
		}
		a := notice.Announcement{
			Topic: notice.Topic(kind), Time: condition.LastTransitionTime.Time, Node: node.Name, Reason: condition.Reason,
			Message: condition.Message,
			Zone:    node.Labels[corev1.LabelTopologyZone], InstanceType: node.Labels[corev1.LabelInstanceTypeStable],
		}
		occasion := fmt.Sprint(a.Time.Unix())
		if cause, known := causeOf(node, condition); known {
			a.Reason, a.Source, a.Deadline = string(cause.Reason), cause.Source, cause.Deadline
			// A real notice during a drill is news, though the condition stays as it is.
			occasion += fmt.Sprint(" ", cause.Source == notice.SourceDrill)
			if kind == notice.ConditionMaintenanceScheduled {
				occasion += fmt.Sprint(" ", cause.ID, " ", cause.Deadline.Unix())
			}
		}
		all = append(all, newsOf(node.UID, a, occasion))
	}
	return all
}

// causeOf returns the most pressing notice behind a condition, if the agent wrote it. A drill comes last.
func causeOf(node *corev1.Node, condition corev1.NodeCondition) (cause notice.Notice, known bool) {
	record, err := notice.RecordOf(node)
	if err != nil || !slices.Contains(record.Conditions, condition.Type) {
		return cause, false
	}
	rank := func(n notice.Notice) int {
		terminates := condition.Type == notice.ConditionTerminating && n.Effect == notice.EffectTerminate
		switch {
		case terminates && n.Scheduled:
			// It may be weeks away, so it explains the condition only if nothing else does.
			return 1
		case terminates && n.Source == notice.SourceDrill:
			return 2
		case terminates, string(n.Reason) == condition.Reason:
			return 3
		}
		return 0
	}
	for _, n := range record.Notices {
		if rank(n) > 0 && (!known || rank(n) > rank(cause)) {
			cause, known = n, true
		}
	}
	return cause, known
}

func upgradeNews(upgrade *v1alpha1.NodeUpgrade) []news {
	if upgrade.Spec.PlanName == v1alpha1.RepairsPlanName {
		return repairNews(upgrade)
	}
	status := &upgrade.Status
	a := notice.Announcement{
		Node: upgrade.Spec.NodeName, Plan: upgrade.Spec.PlanName, Reason: string(status.Reason), Message: plan.WithoutOutput(status.Message),
	}
	switch {
	case (status.Phase == v1alpha1.PhaseFailed || status.Reason == v1alpha1.ReasonUpgradeNotApplied) && status.PhaseStartedAt != nil:
		a.Topic, a.Time = notice.TopicNodeUpgradeFailed, status.PhaseStartedAt.Time
	case status.Phase == v1alpha1.PhaseCompleted && status.Reason == v1alpha1.ReasonSucceeded && a.Plan != v1alpha1.RequestsPlanName:
		a.Topic, a.Time = notice.TopicNodeUpgraded, finishedAt(status)
	default:
		return nil
	}
	return []news{newsOf(upgrade.UID, a, fmt.Sprint(status.Attempts, " ", status.Reason))}
}

// finishedAt is when work on the node last ended, or zero if there was none.
func finishedAt(status *v1alpha1.NodeUpgradeStatus) (last time.Time) {
	for _, at := range []*metav1.MicroTime{status.CompletedAt, status.ReturnedAt} {
		if at != nil && at.After(last) {
			last = at.Time
		}
	}
	return last
}

// conditionNews announces a condition while it is True. lead goes before its message.
func conditionNews(object types.UID, conditions []metav1.Condition, kind string, a notice.Announcement, lead string) []news {
	condition := meta.FindStatusCondition(conditions, kind)
	if condition == nil || condition.Status != metav1.ConditionTrue {
		return nil
	}
	a.Time, a.Reason, a.Message = condition.LastTransitionTime.Time, condition.Reason, lead+condition.Message
	return []news{newsOf(object, a, fmt.Sprint(a.Time.Unix()))}
}

func requestNews(request *v1alpha1.MaintenanceRequest) []news {
	a := notice.Announcement{Topic: notice.TopicNodeTakenOut, Node: string(request.Spec.NodeName)}
	return conditionNews(request.UID, request.Status.Conditions, v1alpha1.ConditionReady,
		a, fmt.Sprintf(`Request %s gives the reason "%s". `, request.Name, request.Spec.Reason))
}

func freezeNews(freeze *v1alpha1.ChangeFreeze) []news {
	a := notice.Announcement{Topic: notice.TopicFreezeStarted}
	return conditionNews(freeze.UID, freeze.Status.Conditions, v1alpha1.ConditionActive,
		a, fmt.Sprintf(`Freeze %s gives the reason "%s". `, freeze.Name, freeze.Spec.Reason))
}

func riskNews(plan *v1alpha1.UpgradePlan) []news {
	return conditionNews(plan.UID, plan.Status.Conditions, v1alpha1.ConditionMaintenanceAtRisk,
		notice.Announcement{Topic: notice.TopicMaintenanceAtRisk, Plan: plan.Name}, "")
}

func planNews(plan *v1alpha1.UpgradePlan, now time.Time, lastWork time.Time) []news {
	of := func(topic notice.Topic, condition *metav1.Condition) news {
		a := notice.Announcement{
			Topic: topic, Time: condition.LastTransitionTime.Time, Plan: plan.Name, Reason: condition.Reason, Message: condition.Message,
		}
		return newsOf(plan.UID, a, fmt.Sprint(a.Time.Unix(), " ", a.Reason))
	}
	if stalled := meta.FindStatusCondition(plan.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil &&
		stalled.Status == metav1.ConditionTrue {
		return []news{of(notice.TopicPlanStalled, stalled)}
	}
	if ready := meta.FindStatusCondition(plan.Status.Conditions, v1alpha1.ConditionReady); ready != nil &&
		ready.Status == metav1.ConditionTrue {
		// A plan also turns Ready again after a node has joined that needed nothing.
		if completed := of(notice.TopicPlanCompleted, ready); !completed.stale(now) && lastWork.After(completed.Time.Add(-summaryLag)) {
			return []news{completed}
		}
	}
	return nil
}
