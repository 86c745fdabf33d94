package fleet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// Deleted reports whether somebody has deleted the record, and that has taken effect. A repair's goes on while its node is down.
// It has to stay for the cordon, no other can have its name meanwhile, and the node may never come back without a repair.
func Deleted(upgrade *v1alpha1.NodeUpgrade, node *corev1.Node) bool {
	down := node != nil && node.UID == upgrade.Status.NodeUID && !nodestate.Ready(node)
	return upgrade.DeletionTimestamp != nil && (!down || !mayOutlastDeletion(upgrade))
}

func mayOutlastDeletion(upgrade *v1alpha1.NodeUpgrade) bool {
	return upgrade.Spec.PlanName == v1alpha1.RepairsPlanName && upgrade.Status.Claim != nil &&
		slices.Contains(upgrade.Finalizers, v1alpha1.Finalizer)
}

// holds reports whether the record has a hold that counts. That of a deleted one does for as long as its own work could go on.
func holds(upgrade *v1alpha1.NodeUpgrade) bool {
	return upgrade.Spec.Hold && (upgrade.DeletionTimestamp == nil || mayOutlastDeletion(upgrade))
}
