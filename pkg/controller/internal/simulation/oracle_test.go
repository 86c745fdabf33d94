package simulation

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// The rules.
const (
	budget    = "invariant 1: the budget"
	exclusion = "invariant 2: control plane, one plan at a time, and version skew"
	cordons   = "invariant 3: cordons"
	reboots   = "invariant 4: reboots"
	settles   = "every run settles"
)

// beyondRepair lists the waits that only an edit of a plan would end.
var beyondRepair = []v1alpha1.Reason{v1alpha1.ReasonVersionSkew, v1alpha1.ReasonPlanConflict}

// oracle judges by Nodes, pods and machines. It takes no NodeUpgrade's word for what is out.
type oracle struct {
	run *run
	// lastPlan outlives a plan's deletion.
	lastPlan map[string]*v1alpha1.UpgradePlan
	// outBy names the plan that has each node out, and disrupted says that its apply step or reboot has run there.
	outBy     map[string]string
	disrupted map[string]bool
	// These hold the store's version at the time.
	notReadyAt, uncordonedAt map[string]int
	operatorsCordon          map[string]bool
	rebootedAttempts         map[string]bool
	// vanished maps a node that must count as failed to its plan as it then stood.
	vanished map[string]*v1alpha1.UpgradePlan
}

func newOracle(r *run) *oracle {
	return &oracle{
		run: r, lastPlan: map[string]*v1alpha1.UpgradePlan{}, outBy: map[string]string{}, disrupted: map[string]bool{},
		notReadyAt: map[string]int{}, uncordonedAt: map[string]int{}, operatorsCordon: map[string]bool{},
		rebootedAttempts: map[string]bool{}, vanished: map[string]*v1alpha1.UpgradePlan{},
	}
}

func (o *oracle) require(holds bool, rule, format string, args ...any) {
	if !holds {
		panic(violation{rule, fmt.Sprintf(format, args...)})
	}
}

func holders(node *corev1.Node) (planNames []string) {
	for holder := range strings.SplitSeq(node.Annotations[notice.AnnotationCordonHolders], ",") {
		if name, isPlan := strings.CutPrefix(holder, string(notice.HolderPlanPrefix)); isPlan {
			planNames = append(planNames, name)
		}
	}
	return planNames
}

// check runs after every write.
func (o *oracle) check(c change) {
	switch object := c.object().(type) {
	case *v1alpha1.UpgradePlan:
		o.lastPlan[object.Name] = object
	case *corev1.Node:
		switch {
		case c.after == nil:
			o.checkLoss(object)
		case c.before != nil:
			o.checkNode(c.before.(*corev1.Node), object)
		}
	case *corev1.Pod:
		if c.before == nil && object.Namespace == namespace {
			o.checkNewPod(object)
		}
	}
	for _, m := range o.run.machines {
		if node := m.node(); node == nil || len(holders(node)) == 0 && o.isBack(m, o.outBy[m.name]) {
			delete(o.outBy, m.name)
			delete(o.disrupted, m.name)
		}
	}
}

// isBack is for a node that has no cordon of ours.
func (o *oracle) isBack(m *machine, planName string) bool {
	return planName == "" || nodestate.Ready(m.node()) && o.actingPod(m, planName) == nil
}

// actingPod returns a pod of the plan that could still take the node down, or change it while it is out.
func (o *oracle) actingPod(m *machine, planName string) *corev1.Pod {
	for _, pod := range o.run.podsOn(m.name) {
		spent := stepOf(pod) == v1alpha1.StepReboot && argument(pod.Spec.Containers[0], "--boot-id=") != m.bootID()
		if pod.Labels[v1alpha1.LabelPlan] == planName && stepOf(pod) != v1alpha1.StepPrepare && !finished(pod) && !spent {
			return pod
		}
	}
	return nil
}

func (o *oracle) checkNode(before, after *corev1.Node) {
	m := o.run.machine(after.Name)
	if nodestate.Ready(before) && !nodestate.Ready(after) {
		o.notReadyAt[m.name] = o.run.store.version
	}
	for _, name := range holders(after) {
		o.takeOut(m, name)
	}
	for _, name := range holders(before) {
		if !slices.Contains(holders(after), name) {
			o.require(nodestate.Ready(after), cordons, "%s let go of %s, which is not Ready", name, m.name)
			o.require(o.actingPod(m, name) == nil, cordons, "%s let go of %s while a pod could act on it", name, m.name)
			o.require(!m.goingDown, cordons, "%s let go of %s, which it had asked to reboot", name, m.name)
		}
	}
	lifted := before.Spec.Unschedulable && !after.Spec.Unschedulable
	o.require(!lifted || o.run.writer == nil || !o.operatorsCordon[m.name], cordons, "the operator's cordon of %s was lifted", m.name)
}

func (o *oracle) takeOut(m *machine, planName string) {
	if holder, out := o.outBy[m.name]; out {
		o.require(holder == planName, exclusion, "%s took %s, which %s has", planName, m.name, holder)
		return
	}
	plan := o.lastPlan[planName]
	var out []string
	for _, other := range o.run.machines {
		node := other.node()
		if node == nil || other == m {
			continue
		}
		// The cloud, and no longer a plan, has a terminating node out.
		_, isOut := o.outBy[other.name]
		isOut = isOut && !nodestate.Terminating(node)
		if isOut && labels.SelectorFromSet(plan.Spec.NodeSelector.MatchLabels).Matches(labels.Set(node.Labels)) {
			out = append(out, other.name)
		}
		if m.controlPlane && other.controlPlane {
			o.require(!isOut, exclusion, "%s went out beside %s", m.name, other.name)
		}
	}
	limit, _ := intstr.GetScaledValueFromIntOrPercent(plan.Spec.MaxUnavailable, len(o.run.machines), false) // The scenario's values are valid.
	o.require(len(out) < max(1, limit), budget, "%s took %s out beside %v", planName, m.name, out)
	o.checkQuorum(m)
	o.outBy[m.name] = planName
}

func (o *oracle) checkQuorum(m *machine) {
	for _, other := range o.run.machines {
		if node := other.node(); m.controlPlane && other.controlPlane && other != m && node != nil {
			o.require(nodestate.Ready(node) || !o.run.writer.knewOf(o.notReadyAt[other.name]), exclusion, "%s was disrupted while %s was not Ready", m.name, other.name)
		}
	}
}

func (o *oracle) checkNewPod(pod *corev1.Pod) {
	m, planName := o.run.machine(pod.Spec.NodeName), pod.Labels[v1alpha1.LabelPlan]
	node := m.node()
	if node == nil {
		return
	}
	for _, other := range o.run.podsOn(m.name) {
		name := other.Labels[v1alpha1.LabelPlan]
		// A leftover that is past its grace period must not block for good.
		overdue := other.DeletionTimestamp != nil && !other.DeletionTimestamp.After(o.run.clock.Now())
		spent := finished(other) || overdue || stepOf(other) == v1alpha1.StepReboot && o.actingPod(m, name) == nil
		o.require(name == "" || name == planName || spent, exclusion, "%s started %s beside %s", planName, pod.Name, other.Name)
	}
	if name := stepOf(pod); name == v1alpha1.StepApply || name == v1alpha1.StepReboot {
		o.takeOut(m, planName)
		o.checkQuorum(m)
	}
	// Minor versions have two digits here, so they compare as text.
	const minor = len("v1.32")
	if version := versionOf(pod); stepOf(pod) == v1alpha1.StepApply && version != "" && !m.controlPlane {
		o.require(version[:minor] <= o.run.serverVersion()[:minor], exclusion, "%s is taken to %s, past the API server", m.name, version)
	}
	// An operator can always be quicker than one request.
	if stepOf(pod) != v1alpha1.StepReboot || !o.run.writer.knewOf(o.uncordonedAt[m.name]) {
		return
	}
	if spec, known := o.specBehind(pod); known {
		o.require(spec.Drain.Mode == v1alpha1.DrainNone || node.Spec.Unschedulable, reboots, "%s is not cordoned", m.name)
		drained := !slices.ContainsFunc(o.run.podsOn(m.name), func(pod *corev1.Pod) bool {
			return pod.Namespace != namespace && (pod.DeletionTimestamp == nil || spec.Drain.OnTimeout != v1alpha1.OnTimeoutForce)
		})
		o.require(spec.Drain.Mode != v1alpha1.DrainEvict || drained, reboots, "%s is not drained", m.name)
	}
}

// specBehind does not take a plan for its namesake that was deleted.
func (o *oracle) specBehind(pod *corev1.Pod) (spec v1alpha1.UpgradePlanSpec, known bool) {
	plan, upgrade := o.lastPlan[pod.Labels[v1alpha1.LabelPlan]], o.run.store.objects[upgrades][metav1.GetControllerOf(pod).Name]
	return plan.Spec, upgrade != nil && metav1.IsControlledBy(upgrade, plan)
}

func (o *oracle) applied(m *machine, pod *corev1.Pod) {
	o.require(o.outBy[m.name] == pod.Labels[v1alpha1.LabelPlan], cordons, "%s ran on %s, which its plan does not have out", pod.Name, m.name)
	_, o.disrupted[m.name] = o.specBehind(pod)
}

func (o *oracle) rebooted(m *machine, pod *corev1.Pod) {
	o.applied(m, pod)
	attempt := fmt.Sprint(metav1.GetControllerOf(pod).UID, "/", pod.Labels[v1alpha1.LabelAttempt])
	o.require(!o.rebootedAttempts[attempt], reboots, "%s rebooted %s a second time in one attempt", pod.Name, m.name)
	o.rebootedAttempts[attempt] = true
}

func (o *oracle) uncordoned(m *machine) {
	o.uncordonedAt[m.name], o.operatorsCordon[m.name] = o.run.store.version, false
}

func (o *oracle) checkLoss(node *corev1.Node) {
	planName := o.outBy[node.Name]
	if !o.disrupted[node.Name] || nodestate.Ready(node) || nodestate.Terminating(node) {
		return
	}
	if u := o.upgradeOf(planName, node.Name); u != nil && u.Status.Claim != nil && u.Status.Claim.Disrupted && ownerOf(u) == o.lastPlan[planName].UID {
		o.vanished[node.Name] = o.lastPlan[planName]
	}
}

func ownerOf(u *v1alpha1.NodeUpgrade) types.UID { return metav1.GetControllerOf(u).UID }

func (o *oracle) upgradeOf(planName, nodeName string) *v1alpha1.NodeUpgrade {
	for _, u := range all[*v1alpha1.NodeUpgrade](o.run.store.objects, upgrades) {
		if u.Spec.PlanName == planName && u.Spec.NodeName == nodeName {
			return u
		}
	}
	return nil
}

// checkSettled is for when the faults have stopped, and nobody has repaired anything.
func (o *oracle) checkSettled() {
	for _, m := range o.run.machines {
		node := m.node()
		if then := o.vanished[m.name]; then != nil {
			now, exists := o.run.store.objects[plans][then.Name].(*v1alpha1.UpgradePlan)
			forgiven := !exists || now.UID != then.UID || now.Spec.RetryNonce != then.Spec.RetryNonce || now.Spec.Revision != then.Spec.Revision
			u := o.upgradeOf(then.Name, m.name)
			o.require(forgiven || u != nil && u.Status.Phase == v1alpha1.PhaseFailed && now.Status.Failed > 0, budget, "%s vanished, and does not count as failed", m.name)
		}
		if node == nil || !nodestate.Ready(node) {
			continue
		}
		for _, name := range holders(node) {
			plan, exists := o.run.store.objects[plans][name].(*v1alpha1.UpgradePlan)
			o.require(exists && plan.Spec.OnFailure.KeepCordoned, cordons, "%s still holds %s", name, m.name)
		}
		o.require(len(holders(node)) > 0 || node.Spec.Unschedulable == o.operatorsCordon[m.name], cordons, "the cordon of %s is not as the operator left it", m.name)
	}
}

// checkFinished is for when the dead nodes are deleted and the failed ones retried.
func (o *oracle) checkFinished() {
	o.checkSettled()
	stored := o.run.store.objects
	for _, node := range all[*corev1.Node](stored, nodes) {
		o.require(len(holders(node)) == 0, cordons, "%s is still held", node.Name)
		for key := range node.Annotations {
			o.require(key == notice.AnnotationQueuedHolders, settles, "%s is left with %s", node.Name, key)
		}
		o.require(!metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers), settles, "%s is left out of load balancers", node.Name)
	}
	for _, pod := range all[*corev1.Pod](stored, pods) {
		// Kubernetes itself finishes the deletion of a pod whose Node is gone.
		orphaned := pod.DeletionTimestamp != nil && stored[nodes][pod.Spec.NodeName] == nil
		o.require(pod.Namespace != namespace || orphaned, settles, "pod %s is left", pod.Name)
	}
	for _, u := range all[*v1alpha1.NodeUpgrade](stored, upgrades) {
		o.require(stored[plans][u.Spec.PlanName] != nil && stored[nodes][u.Spec.NodeName] != nil, settles, "%s outlives its plan or node", u.Name)
		o.require(u.Status.Phase == v1alpha1.PhaseCompleted && len(u.Finalizers) == 0 || slices.Contains(beyondRepair, u.Status.Reason),
			settles, "%s ends as %s: %s", u.Name, u.Status.Phase, u.Status.Message)
	}
	for _, plan := range all[*v1alpha1.UpgradePlan](stored, plans) {
		ready := meta.IsStatusConditionTrue(plan.Status.Conditions, v1alpha1.ConditionReady)
		o.require(plan.Status.ObservedGeneration == plan.Generation && (ready || plan.Status.Waiting > 0 || plan.Status.Nodes == 0),
			settles, "%s ends with %+v", plan.Name, plan.Status)
	}
}
