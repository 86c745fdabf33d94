package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RepairRecord is what a node's repairs leave behind, whatever becomes of their policy.
type RepairRecord struct {
	// Tried counts the actions that have been begun or skipped. The next fault gets the action with this index.
	Tried int32 `json:"tried,omitempty"`
	// TriedAt is when the last of them was last worked on. The count starts again once recurrence has passed since.
	TriedAt *metav1.MicroTime `json:"triedAt,omitempty"`
	// EndedAt is when the last repair ended. A fault has to hold for its time from then on.
	EndedAt *metav1.MicroTime `json:"endedAt,omitempty"`
	// Remediations are the objects that may exist for the node, and are deleted when its repair ends.
	Remediations []Remediation `json:"remediations,omitempty"`
	// PastRemediations are the last that were deleted or called off. One that a late request creates is deleted again.
	PastRemediations []Remediation `json:"pastRemediations,omitempty"`
}

// AllRemediations lists the objects that could exist. The record may be nil.
func (r *RepairRecord) AllRemediations() []Remediation {
	if r == nil {
		return nil
	}
	past := slices.DeleteFunc(slices.Clone(r.PastRemediations), func(old Remediation) bool { return slices.Contains(r.Remediations, old) })
	return append(past, r.Remediations...)
}

// Remediation names an object that was made from a RemediationTemplate.
type Remediation struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

// RepairAttempt is one time out of service for a sick node, in which it may get several actions.
type RepairAttempt struct {
	// Policy is the RepairPolicy that found it sick, and Fault the condition.
	Policy string `json:"policy,omitempty"`
	Fault  `json:",inline"`
	// Action is the one that is under way, or that has just ended.
	Action RepairActionType `json:"action,omitempty"`
	// Actions lists all that have been begun.
	Actions []RepairActionType `json:"actions,omitempty"`
	// Begun says that the action is counted, and may have reached the node or the remediator.
	Begun bool `json:"begun,omitempty"`
	// Skipped counts the actions that were passed over for it, because the node was not Ready.
	Skipped int32 `json:"skipped,omitempty"`
	// Undrained says that the drain has timed out, and that the actions go on without it.
	Undrained bool `json:"undrained,omitempty"`
	// Outcome says how the last action ended, or why it was skipped.
	Outcome string `json:"outcome,omitempty"`
}

// RepairRun is a repair in a history.
type RepairRun struct {
	// Policy is the RepairPolicy that found the node sick.
	Policy string `json:"policy,omitempty"`
	Fault  `json:",inline"`
	// Actions are those that were begun.
	Actions []RepairActionType `json:"actions,omitempty"`
}
