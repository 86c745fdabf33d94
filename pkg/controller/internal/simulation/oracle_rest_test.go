package simulation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// This file checks a cluster that has come to rest.

// beyondRepair lists the waits that only an edit of a plan would end.
var beyondRepair = []v1alpha1.Reason{v1alpha1.ReasonVersionSkew, v1alpha1.ReasonPlanConflict}

// checkQuiet is for when nothing has moved for quietSpan, and nothing will until a person acts.
func (o *oracle) checkQuiet() {
	for _, plan := range all[*v1alpha1.UpgradePlan](o.run.store.objects, plans) {
		if c := meta.FindStatusCondition(plan.Status.Conditions, v1alpha1.ConditionProgressing); c != nil {
			o.require(c.Status != metav1.ConditionTrue, noSilentHang, "%s says %s: %s", plan.Name, c.Reason, c.Message)
		}
	}
}

// checkSettled is for when the faults have stopped too.
func (o *oracle) checkSettled() {
	for _, plan := range all[*v1alpha1.UpgradePlan](o.run.store.objects, plans) {
		o.checkCounts(plan)
	}
	for _, node := range all[*corev1.Node](o.run.store.objects, nodes) {
		if !nodestate.Ready(node) {
			continue
		}
		for _, name := range holders(node) {
			kept := o.keepsOut[name] || o.plans[name] != nil && (agentSaysTerminating(node) || leaving(node))
			kept = kept || name == v1alpha1.RepairsPlanName && o.nodes[node.Name].needsPerson
			o.require(kept || name == v1alpha1.RequestsPlanName && o.run.isRequested(o.run.store.objects, node.Name), cordonsLifted, "%s still holds %s", name, node.Name)
		}
		o.require(len(holders(node)) > 0 || heldByAgent(node) || node.Spec.Unschedulable == o.nodes[node.Name].operatorsCordon,
			cordonsLifted, "the cordon of %s is not as the operator left it", node.Name)
	}
	o.checkRequestsAtRest()
	o.checkReleasedAtRest()
	o.checkRepairsAtRest()
	o.checkQuiet()
}

func (o *oracle) checkCounts(plan *v1alpha1.UpgradePlan) {
	var owed []string
	for _, d := range o.debts {
		if d.plan.Name == plan.Name && !d.early {
			owed = append(owed, d.node)
		}
	}
	slices.Sort(owed)
	o.require(int(plan.Status.Failed) >= len(owed), failuresCount, "%s counts %d failures, and has %v", plan.Name, plan.Status.Failed, owed)
	o.require(len(owed) < int(plan.Spec.MaxFailures) || meta.IsStatusConditionTrue(plan.Status.Conditions, v1alpha1.ConditionStalled),
		failuresCount, "%s is not Stalled by %v", plan.Name, owed)
	for _, node := range all[*corev1.Node](o.run.store.objects, nodes) {
		u, version := o.run.store.upgrade(plan.Name, node.Name), node.Status.NodeInfo.KubeletVersion
		if u != nil && matches(plan, node.Labels) && nodestate.Ready(node) && !nodestate.Terminating(node) && version < string(plan.Spec.Version) {
			o.require(u.Status.Phase != v1alpha1.PhaseCompleted, noRollback, "%s is Completed at %s", u.Name, version)
		}
	}
}

// checkFinished is for when the dead nodes are deleted and the failed ones retried.
func (o *oracle) checkFinished() {
	stored := o.run.store.objects
	for _, node := range all[*corev1.Node](stored, nodes) {
		o.require(len(holders(node)) == 0, cordonsLifted, "%s is still held after the repairs", node.Name)
		for key, value := range node.Annotations {
			o.require(key == notice.AnnotationQueuedHolders || value == string(notice.HolderPlanPrefix)+longGone, finishes, "%s is left with an annotation", node.Name)
		}
		o.require(!metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers), finishes, "%s is left out of load balancers", node.Name)
		left := slices.DeleteFunc(stored.recordsOf(node.Name), func(u *v1alpha1.NodeUpgrade) bool { return !stored.outlivesPlan(u) })
		o.require(len(left) <= keptOfDeletedPlans, finishes, "%s is left with the records of %d deleted plans", node.Name, len(left))
	}
	for _, pod := range all[*corev1.Pod](stored, pods) {
		// Kubernetes itself finishes the deletion of a pod whose Node is gone.
		o.require(!isStep(pod) || stored.node(pod.Spec.NodeName) == nil, finishes, "pod %s is left", pod.Name)
	}
	for _, u := range all[*v1alpha1.NodeUpgrade](stored, upgrades) {
		o.require(stored.node(u.Spec.NodeName) != nil, finishes, "%s outlives its node", u.Name)
		o.require(isDone(u), finishes, "%s ends as %s %s: %s", u.Name, u.Status.Phase, u.Status.Reason, u.Status.Message)
	}
	for _, plan := range all[*v1alpha1.UpgradePlan](stored, plans) {
		ready := meta.IsStatusConditionTrue(plan.Status.Conditions, v1alpha1.ConditionReady)
		o.require(plan.Status.ObservedGeneration == plan.Generation && (ready || plan.Status.Waiting > 0 || plan.Status.Nodes == 0),
			finishes, "%s ends with %+v", plan.Name, plan.Status)
	}
}

func isDone(u *v1alpha1.NodeUpgrade) bool {
	leftOver := u.Status.Phase == v1alpha1.PhasePending && u.Status.Reason == v1alpha1.ReasonNotSelected
	return (u.Status.Phase == v1alpha1.PhaseCompleted || leftOver) && len(u.Finalizers) == 0 || slices.Contains(beyondRepair, u.Status.Reason) && u.Status.Claim == nil
}
