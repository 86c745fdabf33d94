package run

import (
	"time"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
)

// This file deletes the remediators' objects. One that stays keeps its node fenced.

const (
	maxPastRemediations = 8
	// lateRemediationWatch is how long after a repair its objects are looked for. Later, the remediator's taint on the Node prompts a look.
	lateRemediationWatch = time.Hour
)

// needsRemediations holds also while a person is needed: to delete one takes its fence away.
func (r *round) needsRemediations() bool {
	return fleet.Working(r.status) && r.status.Attempt.Result == ""
}

// endRemediations comes before the node's return, which then names a deletion that is refused.
func endRemediations(r *round) verdict {
	record := r.status.Repair
	if record == nil || len(record.Remediations) == 0 || r.needsRemediations() {
		return carryOn
	}
	if v := deleteRemediations(r); v.stops() {
		return v
	}
	retireRemediations(record, 0)
	return carryOn
}

// deleteLateRemediations is for a creation that timed out, or that a former leader sent, and that arrives after all. No watch follows them.
func deleteLateRemediations(r *round) verdict {
	if len(r.status.Repair.AllRemediations()) == 0 || r.needsRemediations() {
		return carryOn
	}
	if age := r.Now.Sub(r.status.LastUpdatedAt.Time); age < lateRemediationWatch {
		r.wakeAt(r.Now.Add(max(slowestPoll, age/4)))
	}
	return deleteRemediations(r)
}

func deleteRemediations(r *round) verdict {
	if r.need(LiveUpgrade); r.Known&RemediationsDeleted == 0 {
		return r.do(DeleteRemediations{})
	}
	return carryOn
}

// retireRemediations moves those from that index on to the past ones.
func retireRemediations(record *v1alpha1.RepairRecord, from int) {
	retired := v1alpha1.RepairRecord{PastRemediations: record.PastRemediations, Remediations: record.Remediations[from:]}
	past := retired.AllRemediations()
	record.PastRemediations = past[max(0, len(past)-maxPastRemediations):]
	record.Remediations = record.Remediations[:from]
}

// remediationsOnly is what a record keeps of a Node that is gone. They name it, and would fence the next one of that name.
func remediationsOnly(record *v1alpha1.RepairRecord) *v1alpha1.RepairRecord {
	if len(record.AllRemediations()) == 0 {
		return nil
	}
	return &v1alpha1.RepairRecord{Remediations: record.Remediations, PastRemediations: record.PastRemediations}
}
