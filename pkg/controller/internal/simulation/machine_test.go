package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// machine is what is true of a node, whatever its Node says. It plays the kubelet and the agent.
type machine struct {
	run          *run
	name         string
	controlPlane bool
	boots        int
	version      string
	// pending says that an update waits for a reboot, which brings the version staged, if any.
	pending bool
	staged  string
	// goingDown is between logind's yes and the end of the boot. A dead machine never returns.
	goingDown, down, dead bool
	// protected pods have a disruption budget that allows nothing.
	protected bool
	// slowUntil keeps pods from starting.
	slowUntil time.Time
	// unreported holds the exit code of each pod that has ended, unknown to the API server.
	unreported map[string]int32
}

func (m *machine) bootID() string { return fmt.Sprint(m.name, "-boot-", m.boots) }

func (m *machine) node() *corev1.Node {
	node, _ := m.run.store.objects[nodes][m.name].(*corev1.Node)
	return node
}

// act does one of the things that the machine has to do, if there is any.
func (m *machine) act() bool {
	node := m.node()
	if node == nil {
		return false
	}
	var actions []func()
	consider := func(applies bool, action func()) {
		if applies {
			actions = append(actions, action)
		}
	}
	consider(m.goingDown, m.goDown)
	consider(m.down && nodestate.Ready(node), m.beMissed)
	consider(m.down && !m.dead, m.boot)
	if !m.down {
		kubeletIsCurrent := nodestate.Ready(node) && node.Status.NodeInfo.BootID == m.bootID() && node.Status.NodeInfo.KubeletVersion == m.version
		consider(!kubeletIsCurrent, m.reportAsKubelet)
		nonce := node.Annotations[notice.AnnotationFreshnessRequest]
		consider(nodestate.UpgradePending(node) != statusOf(m.pending) || notice.FreshnessOf(node) != m.reply(nonce), m.reportAsAgent)
		for _, pod := range m.run.podsOn(m.name) {
			if action := m.nextFor(pod); action != nil {
				actions = append(actions, action)
			}
		}
	}
	if len(actions) > 0 {
		pick(m.run, actions...)()
	}
	return len(actions) > 0
}

func (m *machine) goDown() {
	m.goingDown, m.down, m.dead = false, true, m.run.fault(deadNode)
	m.run.note("%s goes down (for good: %t)", m.name, m.dead)
}

func (m *machine) beMissed() { m.setCondition(corev1.NodeReady, corev1.ConditionUnknown) }

func (m *machine) boot() {
	m.boots++
	m.down, m.pending = false, false
	if m.staged != "" {
		m.version, m.staged = m.staged, ""
	}
	for _, pod := range m.run.podsOn(m.name) {
		if _, ended := m.unreported[pod.Name]; pod.Namespace == namespace && pod.Status.Phase == corev1.PodRunning && !ended {
			m.unreported[pod.Name] = 255
		}
	}
	m.run.note("%s boots", m.name)
}

func (m *machine) reportAsKubelet() {
	edit(m.run.store, m.node(), func(node *corev1.Node) {
		node.Status.NodeInfo.BootID, node.Status.NodeInfo.KubeletVersion = m.bootID(), m.version
		m.put(node, corev1.NodeReady, corev1.ConditionTrue)
	})
}

func (m *machine) reply(nonce string) notice.Freshness {
	if nonce == "" {
		return notice.Freshness{}
	}
	return notice.Freshness{Nonce: nonce, BootID: m.bootID()}
}

func (m *machine) reportAsAgent() {
	edit(m.run.store, m.node(), func(node *corev1.Node) {
		m.put(node, notice.ConditionUpgradePending, statusOf(m.pending))
		delete(node.Annotations, notice.AnnotationFreshnessReply)
		if nonce := node.Annotations[notice.AnnotationFreshnessRequest]; nonce != "" {
			reply, _ := json.Marshal(m.reply(nonce)) // Two strings always encode.
			node.Annotations[notice.AnnotationFreshnessReply] = string(reply)
		}
	})
}

func statusOf(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func (m *machine) setCondition(kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	edit(m.run.store, m.node(), func(node *corev1.Node) { m.put(node, kind, status) })
}

func (m *machine) put(node *corev1.Node, kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	if nodestate.Condition(node, kind).Status != status {
		node.Status.Conditions = append(slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind }),
			corev1.NodeCondition{Type: kind, Status: status, LastTransitionTime: metav1.NewTime(m.run.clock.Now()).Rfc3339Copy()})
	}
}

// nextFor returns what the kubelet does next about the pod, or nil.
func (m *machine) nextFor(pod *corev1.Pod) func() {
	s := m.run.store
	exitCode, ended := m.unreported[pod.Name]
	switch {
	case ended:
		return func() { m.report(pod, exitCode) }
	case pod.DeletionTimestamp != nil && (finished(pod) || pod.Namespace != namespace):
		return func() { s.commit(pod, nil) }
	case finished(pod) || pod.Namespace != namespace:
		return nil
	case pod.Status.Phase != corev1.PodRunning && m.run.clock.Now().Before(m.slowUntil):
		return nil
	case pod.DeletionTimestamp != nil && m.run.chance(0.7): // Otherwise the pod is quicker than its deletion.
		return func() { m.report(pod, 137) }
	case pod.Status.Phase != corev1.PodRunning && m.run.chance(0.7): // Otherwise it ends before it is seen to run.
		return func() { edit(s, pod, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodRunning }) }
	}
	return func() {
		m.unreported[pod.Name] = m.execute(pod)
		m.run.meddleWith(m, pod.Labels[v1alpha1.LabelPlan]) // The worst moment: the API server does not know yet.
	}
}

func (m *machine) report(pod *corev1.Pod, exitCode int32) {
	delete(m.unreported, pod.Name)
	edit(m.run.store, pod, func(pod *corev1.Pod) {
		if pod.Status.Phase = corev1.PodSucceeded; exitCode != 0 {
			pod.Status.Phase = corev1.PodFailed
		}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: exitCode}}}}
	})
}

// execute does what the pod's program does, and returns its exit code.
func (m *machine) execute(pod *corev1.Pod) int32 {
	container := pod.Spec.Containers[0]
	m.run.note("%s executes %s", m.name, pod.Name)
	if m.run.fault(failedStep) {
		return 1
	}
	switch stepOf(pod) {
	case v1alpha1.StepPrepare:
		m.pending = m.pending || m.run.chance(0.7)
	case v1alpha1.StepApply:
		m.run.oracle.applied(m, pod)
		if version := versionOf(pod); container.Command[0] == stageVersion {
			m.staged, m.pending = version, true
		} else if version != "" {
			m.version = version
		}
		if container.Command[0] == selfReboot && m.run.chance(0.7) {
			m.goingDown = true
			if m.run.fault(failedStep) {
				return 1
			}
		}
	case v1alpha1.StepReboot:
		notAfter, err := time.Parse(time.RFC3339, argument(container, "--not-after="))
		switch {
		case argument(container, "--boot-id=") != m.bootID():
		case err != nil || m.run.clock.Now().After(notAfter):
			return 1
		default:
			m.run.oracle.rebooted(m, pod)
			m.goingDown = true
		}
	default:
	}
	return 0
}

func stepOf(pod *corev1.Pod) v1alpha1.StepName {
	return v1alpha1.StepName(pod.Labels[notice.LabelStep])
}

func versionOf(pod *corev1.Pod) string {
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name == v1alpha1.EnvVersion {
			return variable.Value
		}
	}
	return ""
}

func argument(container corev1.Container, prefix string) string {
	for _, arg := range container.Args {
		if value, found := strings.CutPrefix(arg, prefix); found {
			return value
		}
	}
	return ""
}
