package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

var now = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// scene builds a rolling Deployment. Each pod is NODE or NODE:STATE, and those on the node "here" have to leave.
func scene(desired int32, pods, traits string) (*Workload, []*corev1.Pod, Situation) {
	is := func(trait string) bool { return slices.Contains(strings.Fields(traits), trait) }
	w := &Workload{Ref: Ref{Group: "apps", Kind: kindDeployment, Name: "web"}, Scaled: true, Desired: desired, MaxSurge: 1, Gone: is("deleted")}
	var leaving []*corev1.Pod
	for i, word := range strings.Fields(pods) {
		node, state, _ := strings.Cut(word, ":")
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint(i), Labels: map[string]string{"app": "web", hashLabel: "1"}, Annotations: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kindReplicaSet, Name: "web-1", UID: "set", Controller: new(true)}},
		}}
		if pod.UID, pod.Spec.NodeName = types.UID(pod.Name), node; state != "starting" && node != "" {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now)}}
		}
		if pod.CreationTimestamp.Time = now; is("old") {
			pod.CreationTimestamp.Time = now.Add(-time.Hour)
		}
		if is("opted-out") {
			pod.Annotations[v1alpha1.AnnotationSurge] = "false"
		}
		if is("tolerant") {
			pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		}
		if is("disk") {
			pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}}
		}
		if state == "released" {
			pod = w.Release(pod).To
		}
		if w.Pods = append(w.Pods, pod); node == "here" && state != "landed" {
			leaving = append(leaving, pod)
		}
	}
	budget := policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}}
	switch {
	case is("recreate"):
		w.MaxSurge = 0
	case is("stateful"):
		w.Kind, w.MaxSurge = kindStatefulSet, 0
	case is("operator"):
		w.Kind, w.MaxSurge, w.Scaled = "Cluster", 0, false
	case is("min-ready"):
		w.MinReady = time.Hour
	case is("leader"):
		w.MaxUnavailable = desired
	case is("hash-service"):
		w.Services = []labels.Selector{labels.SelectorFromSet(labels.Set{hashLabel: "1"})}
	case is("forbidden"):
		budget.Spec.MaxUnavailable = new(intstr.FromString("0%"))
		fallthrough
	case is("shut"):
		w.Budgets = append(w.Budgets, budget)
	}
	return w, leaving, Situation{
		Now: now, WaitingSince: now, Placed: is("was-placed"),
		Node: "here", Surge: !is("never"), Coming: is("coming"), OutOfPatience: is("late"), GivenUp: is("given-up"), Refused: is("refused"),
		Stays: func(node string) bool { return node != "going" }, Movable: func(*corev1.Pod) bool { return !is("alone") },
	}
}

func TestWhichPodsMayLeave(t *testing.T) {
	for _, c := range []struct {
		desired            int32
		pods, traits, want string
	}{
		{1, "here", "", "release"},
		{2, "here there", "", "evict"},
		{2, "here going", "", "release"},
		{2, "here there:starting", "", "release"},
		{2, "here there", "shut", "release"},
		{3, "here here here", "", "release evict evict"},
		{3, "here here here", "shut", "release keep keep"},
		{3, "here here here", "recreate", "keep evict evict"},
		{3, "here here here", "forbidden late", "keep evict evict"},
		{2, "here there:starting", "recreate coming", "keep"},
		{2, "here there:starting", "recreate old", "evict"},
		{2, "here there:starting", "stateful", "keep"},
		{3, "here there:starting", "stateful coming late old", "keep blocked"},
		{0, "here here here", "operator", "keep evict evict"},
		{0, "here", "operator coming late", "keep give-up"},
		{0, "here there", "operator", "evict"},
		{1, "here:released there", "min-ready late", "keep"},
		{1, "here:released :", "late was-placed", "keep blocked"},
		{1, "here:starting", "", "evict"},
		{1, "here", "late", "release"},
		{1, "here", "late refused", "keep give-up"},
		{1, "here", "alone", "evict"},
		{1, "here", "never", "evict"},
		{1, "here", "opted-out", "evict"},
		{1, "here", "disk", "evict"},
		{1, "here", "hash-service", "evict"},
		{1, "here", "forbidden", "evict"},
		{1, "here:released there:starting", "", "keep"},
		{1, "here:released there", "", "evict"},
		{1, "here:released going", "", "keep"},
		{1, "here:released going", "late", "keep"},
		{1, "here:released going", "late leader", "keep"},
		{2, "here:released there there:starting", "shut", "keep"},
		{1, "here:released there:starting", "late", "keep blocked"},
		{1, "here:released there:starting", "late leader", "keep give-up"},
		{1, "here:released :", "", "keep"},
		{1, "here:released :", "late", "keep give-up"},
		{1, "here:released", "late", "keep give-up"},
		{1, "here:released here:landed", "tolerant", "keep give-up"},
		{1, "here:released here:landed", "", "keep"},
		{1, "here:released :", "given-up", "restore"},
		{1, "here:released :", "recreate", "restore"},
		{1, "here", "given-up", "evict"},
		{0, "here:released", "", "evict"},
		{1, "here:released", "deleted", "evict"},
	} {
		w, leaving, situation := scene(c.desired, c.pods, c.traits)
		move := w.Move(leaving, situation)
		var got []string
		for _, pod := range leaving {
			switch edited := slices.ContainsFunc(move.Edits, func(edit Edit) bool { return edit.From == pod }); {
			case slices.Contains(move.Evict, pod):
				got = append(got, "evict")
			case edited && Released(pod):
				got = append(got, "restore")
			case edited:
				got = append(got, "release")
			case slices.Contains(move.Keep, pod):
				got = append(got, "keep")
			}
		}
		if move.Blocked {
			got = append(got, "blocked")
		}
		if move.GiveUp != "" {
			got = append(got, "give-up")
		}
		assert.Equal(t, c.want, strings.Join(got, " "), "%+v", c)
	}
}

func TestRestoreUndoesRelease(t *testing.T) {
	w, pods, _ := scene(1, "here", "")
	released := w.Release(pods[0]).To
	assert.Nil(t, metav1.GetControllerOf(released))
	assert.NotContains(t, released.Labels, hashLabel)
	assert.Equal(t, pods[0], Restore(released).To)
}

func TestAWorkloadNeedOnlyRegainWhatItHad(t *testing.T) {
	short := func(desired, before int32, pods string, scaled bool) bool {
		w, _, _ := scene(desired, pods, "")
		w.Scaled = scaled
		return w.Shortfall(Recovery{Before: before}) != ""
	}
	assert.True(t, short(3, 3, "a b :", true))
	assert.False(t, short(3, 2, "a b :", true))
	assert.False(t, short(2, 3, "a b", true), "it was scaled down")
	assert.True(t, short(0, 2, "a b:starting", false))
	assert.False(t, short(0, 2, "a", false), "its owner has made no other pod")

	w, _, _ := scene(0, "a b:starting", "")
	w.Scaled = false
	assert.Empty(t, w.Shortfall(Recovery{Before: 2, DrainedAt: now.Add(time.Second)}), "the pod that is not Ready is older than the drain")
	w, _, _ = scene(1, "a", "")
	assert.NotEmpty(t, w.Shortfall(Recovery{Before: 1, Stale: Ready}))
}

func TestAReleasedPodServesItsDeployment(t *testing.T) {
	w, leaving, _ := scene(1, "here:released", "")
	assert.Equal(t, []Ref{w.Ref}, Services(leaving), "its ReplicaSet may be gone")
}
