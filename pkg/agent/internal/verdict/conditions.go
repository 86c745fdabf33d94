package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/agent/internal/source"
	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/internal/text"
)

// MaxMessageBytes bounds a condition's message.
const MaxMessageBytes = 1024

// Condition is a Node condition without its times.
type Condition struct {
	Status  corev1.ConditionStatus
	Reason  notice.Reason
	Message string
}

// Conditions holds the conditions that should be present. UpgradePending is
// missing only while the host has yet to answer, and is then left as it stands.
type Conditions map[corev1.NodeConditionType]Condition

// Decide maps notices, most pressing first, and the time to conditions.
func Decide(notices []notice.Notice, sources source.States, terminatingLead time.Duration, now time.Time) Conditions {
	causes := map[corev1.NodeConditionType][]notice.Notice{}
	for _, n := range notices {
		for _, kind := range conditionsOf(n, terminatingLead, now) {
			causes[kind] = append(causes[kind], n)
		}
	}
	conditions := Conditions{}
	for kind, cause := range causes {
		condition := Condition{Status: corev1.ConditionTrue, Reason: cause[0].Reason, Message: describe(cause)}
		if kind == notice.ConditionTerminating {
			condition.Reason = notice.ReasonTerminationRequested
		}
		conditions[kind] = condition
	}
	if len(causes[notice.ConditionUpgradePending]) == 0 {
		if condition, decided := withoutUpgrade(sources); decided {
			conditions[notice.ConditionUpgradePending] = condition
		}
	}
	return conditions
}

// TerminatingFrom returns when the notice sets Terminating, if ever. Zero is at once.
func TerminatingFrom(n notice.Notice, terminatingLead time.Duration) (start time.Time, ever bool) {
	if n.Effect != notice.EffectTerminate || !n.Scheduled {
		return time.Time{}, n.Effect == notice.EffectTerminate
	}
	return n.Deadline.Add(-terminatingLead), !n.Deadline.IsZero()
}

func conditionsOf(n notice.Notice, terminatingLead time.Duration, now time.Time) []corev1.NodeConditionType {
	var kinds []corev1.NodeConditionType
	if start, ever := TerminatingFrom(n, terminatingLead); ever && !now.Before(start) {
		kinds = append(kinds, notice.ConditionTerminating)
	}
	switch {
	case n.Effect == notice.EffectAdvisory:
		kinds = append(kinds, notice.ConditionRebalanceRecommended)
	case n.Effect == notice.EffectUpgrade:
		kinds = append(kinds, notice.ConditionUpgradePending)
	case n.Effect != notice.EffectTerminate || n.Scheduled:
		kinds = append(kinds, notice.ConditionMaintenanceScheduled)
	}
	return kinds
}

// withoutUpgrade is UpgradePending when no notice makes it True.
func withoutUpgrade(sources source.States) (condition Condition, decided bool) {
	condition = Condition{corev1.ConditionUnknown, notice.ReasonSourceDisabled, "No source reads the host: see --disable-source"}
	decided = true
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		switch state := sources[name]; {
		case !state.Upgrade:
		case state.Failure != "":
			return Condition{corev1.ConditionUnknown, notice.ReasonHostUnreadable, state.Failure}, true
		case !state.Up:
			decided = false
		case state.Withheld.Reason != "":
			condition = Condition{corev1.ConditionFalse, state.Withheld.Reason, state.Withheld.Detail}
		case condition.Status != corev1.ConditionFalse:
			condition = Condition{corev1.ConditionFalse, notice.ReasonNoUpgradePending, "No update waits for a reboot"}
		}
	}
	return condition, decided
}

func describe(notices []notice.Notice) string {
	parts := make([]string, len(notices))
	for i, n := range notices {
		parts[i] = Describe(n)
	}
	return text.Line(strings.Join(parts, "; "), MaxMessageBytes)
}

// Describe puts a notice in one line.
func Describe(n notice.Notice) string {
	if n.Deadline.IsZero() {
		return fmt.Sprintf("%s (%s)", n.Detail, n.Source)
	}
	return fmt.Sprintf("%s (%s, deadline %s)", n.Detail, n.Source, n.Deadline.UTC().Format(time.RFC3339))
}
