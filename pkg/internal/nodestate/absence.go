package nodestate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/cordon"
)

// This file tells apart the reasons for which a node is of no use.

// removalTaints are set by cluster-autoscaler and by Karpenter once they have decided to remove a node.
var removalTaints = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}

// registrationSlack allows for a kubelet whose clock is ahead of the API server's.
const registrationSlack = 5 * time.Second

// TaintedForRemoval reports whether an autoscaler has said that the node will go. A node cannot taint itself.
func TaintedForRemoval(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(removalTaints, taint.Key) })
}

// Leaving reports whether somebody is removing the node.
func Leaving(node *corev1.Node) bool { return node.DeletionTimestamp != nil || TaintedForRemoval(node) }

// Down reports whether a node that is meant to stay has stopped being Ready.
func Down(node *corev1.Node) bool {
	return !Ready(node) && !Joining(node) && !Terminating(node) && !Leaving(node)
}

// Lasts reports whether the node is up, and neither its cloud nor an autoscaler is about to take its pods.
func Lasts(node *corev1.Node) bool {
	return Ready(node) && !Terminating(node) && !Leaving(node) && !cordonedByAgent(node)
}

// Joining reports whether the node has never been Ready. A kubelet registers with the condition False.
func Joining(node *corev1.Node) bool {
	ready := Condition(node, corev1.NodeReady)
	if ready.Status == corev1.ConditionFalse {
		return !ready.LastTransitionTime.After(node.CreationTimestamp.Add(registrationSlack))
	}
	return ready == corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown} || ready.Reason == "NodeStatusNeverUpdated"
}

// OutForRequest reports whether a MaintenanceRequest has the node cordoned, which it may have before it has a slot.
func OutForRequest(node *corev1.Node) bool {
	return node.Spec.Unschedulable && cordon.Unschedulable.HeldBy(node, notice.HolderPlanPrefix+v1alpha1.RequestsPlanName)
}

// DownUnderRequest holds also for the moment in which somebody has lifted the request's cordon, which is then set again.
func DownUnderRequest(node *corev1.Node) bool {
	return !Ready(node) && cordon.Unschedulable.HeldBy(node, notice.HolderPlanPrefix+v1alpha1.RequestsPlanName)
}

// Windows reports whether the node can run neither a step nor the agent.
func Windows(node *corev1.Node) bool {
	const windows = string(corev1.Windows)
	return node.Status.NodeInfo.OperatingSystem == windows || node.Labels[corev1.LabelOSStable] == windows
}
