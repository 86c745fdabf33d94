package hooks

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/internal/drain"
	"github.com/node-herald/node-herald/pkg/internal/scalein"
)

// stuckAfter is how long past its grace period a pod is waited for. Its kubelet has killed it by then, or is dead.
const stuckAfter = time.Minute

// providerID is strict, since one node's malformed ID could spoil a call about fifty.
var providerID = regexp.MustCompile(`^(?:aws://.*/)?(i-(?:[0-9a-f]{8}|[0-9a-f]{17}))$`)

// instanceOf is empty for a Node that names no EC2 instance.
func instanceOf(node *corev1.Node) string {
	if match := providerID.FindStringSubmatch(node.Spec.ProviderID); match != nil {
		return match[1]
	}
	return ""
}

// Concerns tells whether a change of a Node calls for a pass.
func Concerns(before, after *corev1.Node) bool {
	_, was := scalein.NoticeOf(before)
	_, is := scalein.NoticeOf(after)
	return was != is || before.UID != after.UID || before.Spec.ProviderID != after.Spec.ProviderID ||
		is && before.Spec.Unschedulable != after.Spec.Unschedulable ||
		!is && before.Annotations[notice.AnnotationLifecycleHooks] != after.Annotations[notice.AnnotationLifecycleHooks]
}

// isEmpty tells whether the node reports a scale-in, takes no new pods, and has none that must leave.
func (r *Reconciler) isEmpty(ctx context.Context, node *corev1.Node) (bool, error) {
	n, reported := scalein.NoticeOf(node)
	tainted := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == notice.TaintTerminating && taint.Effect == corev1.TaintEffectNoSchedule
	})
	if !reported || !node.Spec.Unschedulable && !tainted {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pods, err := r.Pods.Pods(ctx, node.Name)
	if err != nil {
		return false, err
	}
	policy := drain.Policy{StartedAt: n.SeenAt, SkipWaitAfter: stuckAfter, StepNamespace: r.Namespace}
	return !slices.ContainsFunc(policy.Classify(pods, r.Clock.Now()), func(d drain.Decision) bool { return d.Action != drain.Stay }), nil
}

// annotate sets the Node's annotation, or removes it if the value is empty.
func (r *Reconciler) annotate(ctx context.Context, node *corev1.Node, value string) error {
	if node.Annotations[notice.AnnotationLifecycleHooks] == value {
		return nil
	}
	type metadata struct {
		UID         types.UID          `json:"uid"`
		Annotations map[string]*string `json:"annotations"`
	}
	annotations := map[string]*string{notice.AnnotationLifecycleHooks: nil}
	if value != "" {
		annotations[notice.AnnotationLifecycleHooks] = &value
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {node.UID, annotations}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	target := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
	return client.IgnoreNotFound(r.Client.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch)))
}
