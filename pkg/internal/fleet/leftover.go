package fleet

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// LeftOver picks, from the records of one node's name, those that deleted plans have left on that very Node.
func LeftOver(records []*v1alpha1.NodeUpgrade, plans []*plan.Plan, node types.UID) []*v1alpha1.NodeUpgrade {
	return slices.DeleteFunc(slices.Clone(records), func(other *v1alpha1.NodeUpgrade) bool {
		return !plan.IsPlanName(other.Spec.PlanName) || Find(plans, other.Spec.PlanName) != nil || other.Status.NodeUID != node
	})
}

// Inherit lets a plan that was renamed go on from where it was, on a node on which it has run no step under its new name. It changes
// the status, and reports whether the revision is now complete. The old name may complete it when the new one already has its turn.
func Inherit(owner *job.Owner, status *v1alpha1.NodeUpgradeStatus, siblings []*v1alpha1.NodeUpgrade, plans []*plan.Plan) bool {
	stepped := status.Staged != nil || status.CompletedAt != nil || Committed(status) || status.Attempt != nil && status.Attempt.Step != nil
	if stepped || status.CompletedRevision == owner.Revision || owner.Plan == nil || !owner.Plan.Has(v1alpha1.TriggerRevision) {
		return false
	}
	for _, other := range LeftOver(siblings, plans, status.NodeUID) {
		was := &other.Status
		// Later work, such as the revision from which this plan rolls back, may have undone it.
		undone := func(later *v1alpha1.NodeUpgrade) bool {
			return was.CompletedAt.Before(later.Status.CompletedAt) && later.Status.CompletedRevision != was.CompletedRevision
		}
		switch {
		case was.CompletedRevision == owner.Revision && !slices.ContainsFunc(siblings, undone):
			status.CompletedRevision, status.CompletedAt, status.Unproven = was.CompletedRevision, was.CompletedAt, was.Unproven
			return true
		case status.Unproven == nil && was.Unproven != nil && !owner.Target.IsZero() && was.Unproven.Version == owner.Target.String():
			status.Unproven = was.Unproven
		}
	}
	return false
}
