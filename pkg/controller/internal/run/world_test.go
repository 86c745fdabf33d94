package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/remediation"
	"github.com/node-herald/node-herald/pkg/internal/admit"
	"github.com/node-herald/node-herald/pkg/internal/drain"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/repair"
	"github.com/node-herald/node-herald/pkg/internal/step"
	"github.com/node-herald/node-herald/pkg/internal/workload"
)

var epoch = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// world does what Next asks for, to one node, and lists the effects.
type world struct {
	t *testing.T
	Observed
	spec string
	// refusal, if set, answers every patch of the Node.
	refusal error
	// deleteRefusal, if set, answers every deletion of remediations.
	deleteRefusal error
	// protected has every eviction refused.
	protected bool
	// policies, if not nil, own the record.
	policies []*plan.Policy
	watch    repair.Watch
	excused  bool
	// others are surveyed together with the node.
	others []*corev1.Node
	// service, if set, is what every workload is read as.
	service *workload.Workload
	done    []string
	deleted bool
}

// newWorld has a Ready node with a pending reboot, under a plan with this spec, or under a request.
func newWorld(t *testing.T, spec string) *world {
	w := &world{t: t, spec: spec, Observed: Observed{Now: epoch, Builder: step.Builder{Namespace: "herald"}}}
	w.Node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: map[string]string{"os": "old"}, Annotations: map[string]string{}}}
	w.Node.Status.NodeInfo = corev1.NodeSystemInfo{BootID: "first", KubeletVersion: "v1.34.1"}
	w.set(corev1.NodeReady, corev1.ConditionTrue, "")
	w.set(notice.ConditionUpgradePending, corev1.ConditionTrue, "")
	w.own(spec)
	w.Upgrade = fleet.NewUpgrade(w.Owner, "n")
	w.settle()
	return w
}

func (w *world) own(spec string) {
	if spec == "request" {
		w.Owner = job.OfRequests([]*v1alpha1.MaintenanceRequest{{Spec: v1alpha1.MaintenanceRequestSpec{NodeName: "n"}}}, nil, w.Now)
		return
	}
	source := &v1alpha1.UpgradePlan{ObjectMeta: metav1.ObjectMeta{Name: "p"}}
	require.NoError(w.t, yaml.UnmarshalStrict([]byte("{nodeSelector: {matchLabels: {os: old}}, "+spec+"}"), &source.Spec))
	w.Owner = job.OfPlan(plan.Compile(source))
}

func (w *world) set(kind corev1.NodeConditionType, status corev1.ConditionStatus, reason notice.Reason) {
	others := slices.DeleteFunc(w.Node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind })
	w.Node.Status.Conditions = slices.Concat(others, []corev1.NodeCondition{{Type: kind, Status: status, Reason: string(reason)}})
}

func (w *world) settle() {
	w.Known, w.Refusal, w.Evictions, w.Workloads = 0, nil, nil, nil
	if w.policies != nil && w.Node != nil {
		survey := w.watch.Survey(w.policies, append(w.others, w.Node), func(*corev1.Node) bool { return w.excused }, w.Now)
		w.Owner = cmp.Or(job.OfRepairs(survey), job.Gone(&v1alpha1.NodeUpgrade{Spec: v1alpha1.NodeUpgradeSpec{PlanName: v1alpha1.RepairsPlanName}}))
	}
	for range 100 {
		w.ConfirmedAt, w.ListedAt = w.Now, w.Now
		switch state, effect, _ := Next(&w.Observed); {
		case state != nil:
			require.Nil(w.t, effect, "an effect waits until the state is stored")
			w.done = append(w.done, "store "+string(state.Phase))
			w.Upgrade.Status, w.Upgrade.ResourceVersion, w.Grant = *state, w.Upgrade.ResourceVersion+"1", nil
			w.Known &^= PodsDeleted
		case effect == nil || w.deleted:
			return
		default:
			w.do(effect)
		}
	}
	require.FailNow(w.t, "Next does not come to rest", "%v", w.done)
}

func (w *world) do(effect Effect) {
	switch effect := effect.(type) {
	case Read:
		w.Known |= effect.Fact
		if name := map[Facts]string{NodePods: "pods", LiveOwner: "plan", LiveNode: "node", Freezes: "freezes", Failures: "failures"}[effect.Fact]; name != "" {
			w.done = append(w.done, "read "+name)
		}
	case ReadWorkloads:
		if w.Workloads == nil {
			w.Workloads = map[workload.Ref]*workload.Workload{}
		}
		for _, ref := range effect.Refs {
			w.Workloads[ref] = cmp.Or(w.service, &workload.Workload{Ref: ref})
		}
	case PatchNode:
		if w.Refusal = w.refusal; w.refusal == nil {
			w.done = append(w.done, fmt.Sprint("patch cordoned=", effect.Wanted.Spec.Unschedulable))
			w.Node, w.Known = effect.Wanted, w.Known&^NodePods|LiveNode
		}
	case UpdateMetadata:
		w.Upgrade = effect.Wanted
	case DeleteUpgrade:
		w.deleted = true
	case CreatePod:
		w.Pods, w.done = append(w.Pods, effect.Pod), append(w.done, "create "+effect.Pod.Labels[notice.LabelStep])
	case DeletePods:
		w.Pods = slices.DeleteFunc(w.Pods, func(pod *corev1.Pod) bool { return slices.Contains(effect.Pods, pod) })
	case Evict:
		w.Known |= Evicted
		for _, request := range effect.Requests {
			w.done = append(w.done, fmt.Sprint("evict delete=", request.Delete))
			outcome := drain.Outcome{Request: request, Result: drain.Accepted}
			if w.protected && !request.Delete {
				outcome.Result = drain.Refused
			}
			w.Evictions = append(w.Evictions, outcome)
		}
	case PatchConditions:
		w.Node = effect.Wanted
	case DeleteNode:
		w.Node, w.done = nil, append(w.done, "delete node")
	case CreateRemediation:
		w.Remediation, w.done = remediation.State{Exists: true}, append(w.done, "remediate")
	case TimeOutRemediation:
		w.Remediation.TimedOut = true
	case DeleteRemediations:
		if w.Refusal = w.deleteRefusal; w.Refusal == nil {
			w.Remediation, w.Known = remediation.State{}, w.Known|RemediationsDeleted
		}
	default:
		require.FailNow(w.t, "an effect that the world lacks", "%T", effect)
	}
}

func (w *world) endPod(exitCode int32) {
	pod := w.CurrentPod()
	require.NotNil(w.t, pod, "no step runs: %v", w.done)
	if pod.Status.Phase = corev1.PodSucceeded; exitCode != 0 {
		pod.Status.Phase = corev1.PodFailed
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: exitCode}}}}
}

func (w *world) announce(record string) {
	w.Node.Annotations[notice.AnnotationNotices] = `{"version": 1, ` + record + `}`
}

// happenings are the words of a story. Each is followed by all that Next then asks for.
var happenings = map[string]func(*world){
	"grant": func(w *world) {
		w.Grant = &admit.Ruling{Member: &fleet.Member{Place: &fleet.Place{Prepares: w.Upgrade.Status.Phase == v1alpha1.PhasePending}}}
		w.Grant.Canary = w.Owner.Pacing.Canary != nil
	},
	"answer": func(w *world) {
		w.Node.Annotations[notice.AnnotationFreshnessReply] = fmt.Sprintf(`{"bootID": %q, "nonce": %q}`,
			w.Node.Status.NodeInfo.BootID, w.Node.Annotations[notice.AnnotationFreshnessRequest])
	},
	"second": func(w *world) { w.Now = w.Now.Add(time.Second) },
	"minute": func(w *world) { w.Now = w.Now.Add(time.Minute) },
	"20m":    func(w *world) { w.Now = w.Now.Add(20 * time.Minute) },
	"hour":   func(w *world) { w.Now = w.Now.Add(time.Hour) },

	"succeeds": func(w *world) { w.endPod(0) },
	"fails":    func(w *world) { w.endPod(1) },
	"lost":     func(w *world) { w.endPod(255) },
	"runs":     func(w *world) { w.CurrentPod().Status.Phase = corev1.PodRunning },
	"killed":   func(w *world) { w.endPod(137) },
	"boot":     func(w *world) { w.Node.Status.NodeInfo.BootID += "+" },
	"clean":    func(w *world) { w.set(notice.ConditionUpgradePending, corev1.ConditionFalse, "") },
	"pending":  func(w *world) { w.set(notice.ConditionUpgradePending, corev1.ConditionTrue, "") },
	"broken": func(w *world) {
		w.set(notice.ConditionUpgradePending, corev1.ConditionFalse, notice.ReasonUpgradeIncomplete)
	},
	"down":     func(w *world) { w.set(corev1.NodeReady, corev1.ConditionUnknown, "") },
	"up":       func(w *world) { w.set(corev1.NodeReady, corev1.ConditionTrue, "") },
	"1.34":     func(w *world) { w.Node.Status.NodeInfo.KubeletVersion = "v1.34.1" },
	"1.35":     func(w *world) { w.Node.Status.NodeInfo.KubeletVersion = "v1.35.2" },
	"relabel":  func(w *world) { w.Node.Labels["os"] = "new" },
	"uncordon": func(w *world) { w.Node.Spec.Unschedulable = false },
	"tainted":  func(w *world) { w.Node.Spec.Taints = []corev1.Taint{{Key: "karpenter.sh/disrupted"}} },
	"windows":  func(w *world) { w.Node.Labels[corev1.LabelOSStable] = "windows" },
	"deleted":  func(w *world) { w.Node = nil },
	"replaced": func(w *world) { w.Successor = newWorld(w.t, "").Node },

	"workload": func(w *world) {
		w.NodePods = []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "web", OwnerReferences: []metav1.OwnerReference{{Controller: new(true)}}}}}
	},
	"protected": func(w *world) { w.protected = true },
	"empty":     func(w *world) { w.NodePods = nil },
	"volume":    func(w *world) { w.Node.Status.VolumesInUse = []corev1.UniqueVolumeName{"disk"} },
	"attached":  func(w *world) { w.Node.Status.VolumesAttached = []corev1.AttachedVolume{{Name: "disk"}} },

	"hold":    func(w *world) { w.Upgrade.Spec.Hold = true },
	"retry":   func(w *world) { w.Upgrade.Spec.RetryNonce += "again" },
	"ended":   func(w *world) { w.Owner = job.Gone(w.Upgrade) },
	"back":    func(w *world) { w.own(w.spec) },
	"freeze":  func(w *world) { w.Freezes = fleet.CompileFreezes([]*v1alpha1.ChangeFreeze{{}}) },
	"gate":    func(w *world) { w.Gates = fleet.Wait{Reason: v1alpha1.ReasonAlertsFiring} },
	"secret":  func(w *world) { w.References = fleet.Wait{Reason: v1alpha1.ReasonStepCannotStart} },
	"webhook": func(w *world) { w.refusal = errors.New("the webhook is down") },
	"halt": func(w *world) {
		other := fleet.NewUpgrade(w.Owner, "other")
		other.Status = State{Phase: v1alpha1.PhaseFailed, Attempt: &v1alpha1.Attempt{Revision: w.Owner.Revision}}
		w.Busy = append(w.Busy, other)
	},

	"event": func(w *world) {
		w.announce(`"notices": [{"source": "aws-scheduled-events", "id": "e", "effect": "Reboot", "earlyStart": "` + string(notice.EarlyStartByAgent) + `"}]`)
	},
	"unlisted":  func(w *world) { w.announce(`"notices": []`) },
	"withdrawn": func(w *world) { w.set(notice.ConditionTerminating, corev1.ConditionFalse, "") },
	"gardener":  func(w *world) { w.set(notice.ConditionTerminating, corev1.ConditionTrue, "Unhealthy") },
	"handler": func(w *world) {
		w.set(notice.ConditionTerminating, corev1.ConditionTrue, notice.ReasonTerminationRequested)
	},
	"ours": func(w *world) {
		w.set(notice.ConditionTerminating, corev1.ConditionTrue, notice.ReasonTerminationRequested)
		w.announce(`"conditions": ["Terminating"], "notices": [{"effect": "Terminate"}]`)
	},
}

// tell takes words that are joined by + as happening at once.
func (w *world) tell(story string) *world {
	for moment := range strings.FieldsSeq(story) {
		w.done = nil
		for word := range strings.SplitSeq(moment, "+") {
			require.Contains(w.t, happenings, word)
			happenings[word](w)
		}
		w.settle()
	}
	return w
}

// standing is the phase and the reason, and "out" while the Node is cordoned.
func (w *world) standing() string {
	switch status := w.Upgrade.Status; {
	case w.deleted:
		return "discarded"
	case w.Node != nil && w.Node.Spec.Unschedulable:
		return fmt.Sprint(status.Phase, " ", status.Reason, " out")
	default:
		return fmt.Sprint(status.Phase, " ", status.Reason)
	}
}

type story struct{ spec, words, want string }

func check(t *testing.T, stories []story) {
	t.Helper()
	for _, s := range stories {
		assert.Equal(t, s.want, newWorld(t, s.spec).tell(s.words).standing(), "%s: %s", s.spec, s.words)
	}
}
