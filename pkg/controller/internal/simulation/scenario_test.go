package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

const (
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
	firstVersion      = "v1.32.1"
	// stageVersion is an apply step whose version takes a reboot.
	stageVersion = "stage"
	// selfReboot is an apply step that may ask for a reboot, and exits before it comes.
	selfReboot = "restart"
	planCount  = 3
)

func (r *run) populate() {
	r.managedServer = pick(r, "v1.33.6", "v1.34.3")
	controlPlanes := pick(r, 0, 1, 2, 3)
	for i := range controlPlanes + pick(r, 1, 2, 3, 4) {
		m := &machine{
			run: r, name: fmt.Sprint("node-", i), controlPlane: i < controlPlanes, version: firstVersion, pending: r.chance(0.7), unreported: map[string]int32{},
		}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.name, Labels: map[string]string{"pool": pick(r, "a", "b")}}}
		if m.controlPlane {
			node.Labels[controlPlaneLabel] = ""
		}
		node.Spec.Unschedulable = r.chance(0.15)
		r.machines, r.oracle.operatorsCordon[m.name] = append(r.machines, m), node.Spec.Unschedulable
		r.must(r.store.create(node))
		m.reportAsKubelet()
		m.reportAsAgent()
		r.schedulePod(m)
	}
	for i := range 1 + r.random.IntN(planCount) {
		r.createPlan(fmt.Sprint("plan-", i))
	}
}

func (r *run) createPlan(name string) {
	duration := func(text v1alpha1.Duration) *v1alpha1.Duration { return &text }
	step := func(command string) *v1alpha1.Step {
		return &v1alpha1.Step{Image: "step", Command: []string{command}, Timeout: duration("4m"), Retries: pick[int32](r, 0, 1)}
	}
	spec := v1alpha1.UpgradePlanSpec{
		NodeSelector:   metav1.LabelSelector{MatchLabels: pick(r, nil, nil, map[string]string{"pool": "a"}, map[string]string{"pool": "b"})},
		MaxUnavailable: new(pick(r, intstr.FromInt32(1), intstr.FromInt32(1), intstr.FromInt32(2), intstr.FromString("50%"))),
		MaxFailures:    pick[int32](r, 1, 2, 5),
		Reboot:         v1alpha1.Reboot{Timeout: duration("4m")},
		Drain: v1alpha1.Drain{
			Mode:      pick(r, v1alpha1.DrainEvict, v1alpha1.DrainEvict, v1alpha1.DrainEvict, v1alpha1.DrainCordon, v1alpha1.DrainNone),
			OnTimeout: pick(r, v1alpha1.OnTimeoutRetry, v1alpha1.OnTimeoutFail, v1alpha1.OnTimeoutForce),
			Timeout:   duration("2m"), RetryAfter: duration("2m"),
		},
		Pacing:    v1alpha1.Pacing{TaintQueued: r.chance(0.3), Soak: pick(r, nil, nil, duration("30s"))},
		OnFailure: v1alpha1.OnFailure{KeepCordoned: r.chance(0.2)},
	}
	switch r.random.IntN(6) {
	case 0:
		spec.Steps = &v1alpha1.Steps{Prepare: step("update"), Verify: pick(r, nil, step("check"))}
	case 1:
		spec.Steps = &v1alpha1.Steps{Apply: &v1alpha1.ApplyStep{Step: *step("convert")}, Verify: pick(r, nil, step("check"))}
		spec.Reboot.Policy = pick(r, v1alpha1.RebootNever, v1alpha1.RebootAlways)
	case 2:
		spec.Steps = &v1alpha1.Steps{Apply: &v1alpha1.ApplyStep{Step: *step(pick(r, stageVersion, "replace"))}}
		spec.Version, spec.Catalog = "v1.34.3", []v1alpha1.Release{{Version: "v1.33.6"}, {Version: "v1.34.3"}}
	case 3:
		spec.Steps = &v1alpha1.Steps{Apply: &v1alpha1.ApplyStep{Step: *step(selfReboot), MayReboot: true}, Verify: pick(r, nil, step("check"))}
		spec.Reboot.Policy = pick(r, v1alpha1.RebootNever, v1alpha1.RebootIfPending)
	}
	r.must(r.store.create(&v1alpha1.UpgradePlan{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}))
}

// serverVersion is that of the newest control-plane node, or of a control plane that somebody else runs.
func (r *run) serverVersion() string {
	version := ""
	for _, m := range r.machines {
		if m.controlPlane {
			version = max(version, m.version)
		}
	}
	if version == "" {
		return r.managedServer
	}
	return version
}

func (r *run) schedulePod(m *machine) {
	if node := m.node(); node == nil || node.Spec.Unschedulable || len(r.podsOn(m.name)) > 2 {
		return
	}
	r.must(r.store.create(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: fmt.Sprint("app-", r.store.version), OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: m.name}, Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}))
}

// meddle is one thing that operators, clouds and workloads do to a rollout.
func (r *run) meddle() {
	r.meddleWith(pick(r, r.machines...), fmt.Sprint("plan-", r.random.IntN(planCount)))
}

func (r *run) meddleWith(m *machine, name string) {
	if m.node() == nil || len(r.enabled) == 0 {
		return
	}
	plan, exists := r.store.objects[plans][name].(*v1alpha1.UpgradePlan)
	switch {
	case r.fault(leaderChange):
		r.leader.dead = true
	case r.fault(uncordon):
		r.uncordon(m)
	case r.fault(deletedNode):
		r.must(nil, r.store.delete(m.node(), metav1.DeleteOptions{}))
	case m.dead && r.fault(replacedNode):
		r.must(nil, r.store.delete(m.node(), metav1.DeleteOptions{}))
	case r.fault(latePods):
		m.slowUntil = r.clock.Now().Add(pick(r, time.Minute, 3*time.Minute, 10*time.Minute))
	case r.fault(preemption):
		m.setCondition(notice.ConditionTerminating, corev1.ConditionTrue)
	case !m.down && !m.goingDown && r.fault(powerCut):
		m.goDown()
	case exists && r.fault(deletedPlan):
		r.must(nil, r.store.delete(plan, metav1.DeleteOptions{}))
	case !exists && r.chance(0.05):
		r.createPlan(name)
	case exists && r.chance(0.15):
		edit(r.store, plan, pick(r, r.retry, r.retry, r.revise, func(plan *v1alpha1.UpgradePlan) { plan.Spec.Paused = !plan.Spec.Paused && r.chance(0.5) }))
	case r.chance(0.1):
		m.protected = !m.protected && r.chance(0.5)
	case r.chance(0.1) && len(r.store.objects[upgrades]) > 0:
		edit(r.store, pick(r, all[*v1alpha1.NodeUpgrade](r.store.objects, upgrades)...), func(u *v1alpha1.NodeUpgrade) {
			u.Spec.Hold, u.Spec.GoNow = r.chance(0.3), r.chance(0.3)
		})
	case !m.pending && r.chance(0.1):
		m.pending = true
	default:
		r.schedulePod(m)
	}
}

func (r *run) retry(plan *v1alpha1.UpgradePlan)  { plan.Spec.RetryNonce = fmt.Sprint(r.store.version) }
func (r *run) revise(plan *v1alpha1.UpgradePlan) { plan.Spec.Revision = fmt.Sprint(r.store.version) }

func (r *run) uncordon(m *machine) {
	if m.node().Spec.Unschedulable {
		edit(r.store, m.node(), func(node *corev1.Node) { node.Spec.Unschedulable = false })
		r.oracle.uncordoned(m)
	}
}

// repair does what an operator would about whatever still holds a plan back.
func (r *run) repair() {
	for _, m := range r.machines {
		if node := m.node(); node != nil && (m.dead || nodestate.Terminating(node)) {
			r.must(nil, r.store.delete(node, metav1.DeleteOptions{}))
		}
	}
	for _, u := range all[*v1alpha1.NodeUpgrade](r.store.objects, upgrades) {
		edit(r.store, u, func(u *v1alpha1.NodeUpgrade) { u.Spec.Hold = false })
		// A node that is kept out, and whose retry has to wait, says to uncordon it.
		waits := slices.Contains(beyondRepair, u.Status.Reason) || u.Status.Reason == v1alpha1.ReasonControlPlaneFirst
		if m := r.machine(u.Spec.NodeName); u.Status.Claim != nil && waits && m.node() != nil {
			r.uncordon(m)
		}
	}
	for _, plan := range all[*v1alpha1.UpgradePlan](r.store.objects, plans) {
		edit(r.store, plan, func(plan *v1alpha1.UpgradePlan) { plan.Spec.Paused = false; r.retry(plan) })
	}
}

func (r *run) podsOn(nodeName string) []*corev1.Pod {
	return slices.DeleteFunc(all[*corev1.Pod](r.store.objects, pods), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != nodeName })
}

func (r *run) machine(name string) *machine {
	return r.machines[slices.IndexFunc(r.machines, func(m *machine) bool { return m.name == name })]
}
