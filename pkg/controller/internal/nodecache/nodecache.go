// Package nodecache keeps of each Node only what the controller reads.
package nodecache

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/machine"
	"github.com/node-herald/node-herald/pkg/internal/cordon"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

var foreignAnnotations = []string{
	cordon.AnnotationScaleDownDisabled, cordon.AnnotationDoNotDisrupt, machine.AnnotationMachine, machine.AnnotationNamespace,
}

// Stripped keeps every condition.
func Stripped(node *corev1.Node) *corev1.Node { return (*Conditions)(nil).Stripped(node, nil) }

func usual(kind corev1.NodeConditionType) bool {
	return kind == corev1.NodeReady || kind == v1alpha1.ConditionReplacementRequested || slices.Contains(notice.ConditionTypes(), kind) ||
		slices.Contains(nodestate.LifecycleConditions, kind)
}

// Stripped returns a Node that may be patched, but never updated.
// It shares the labels of cached, which may be nil, if they are the same: they are most of what is kept.
func (c *Conditions) Stripped(node, cached *corev1.Node) *corev1.Node {
	info := node.Status.NodeInfo
	stripped := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion,
			CreationTimestamp: node.CreationTimestamp, DeletionTimestamp: node.DeletionTimestamp, Labels: labelsOf(node, cached),
		},
		Spec: corev1.NodeSpec{ProviderID: node.Spec.ProviderID, Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{
			BootID: info.BootID, KubeletVersion: shared(info.KubeletVersion), OSImage: shared(info.OSImage),
			KernelVersion: shared(info.KernelVersion), OperatingSystem: shared(info.OperatingSystem),
		}},
	}
	// Only a drain waits for volumes, and on other nodes they come and go all day.
	if node.Spec.Unschedulable {
		stripped.Status.VolumesInUse, stripped.Status.VolumesAttached = node.Status.VolumesInUse, node.Status.VolumesAttached
	}
	for key, value := range node.Annotations {
		if strings.HasPrefix(key, "nodeherald.io/") || slices.Contains(foreignAnnotations, key) {
			metav1.SetMetaDataAnnotation(&stripped.ObjectMeta, shared(key), shared(value))
		}
	}
	named := c.load()
	if named != nil {
		// A Node is stripped twice on its way from a list.
		stripped.Generation = cmp.Or(min(node.Generation, 0), -named.number)
	}
	for _, condition := range node.Status.Conditions {
		switch kind := condition.Type; {
		case usual(kind):
			condition.LastHeartbeatTime, condition.Reason, condition.Message = metav1.Time{}, shared(condition.Reason), shared(condition.Message)
		case named.keeps(kind), kind == corev1.NodeNetworkUnavailable && condition.Status == corev1.ConditionTrue:
			condition = corev1.NodeCondition{Type: kind, Status: condition.Status}
		default:
			continue
		}
		condition.Type, condition.Status = shared(condition.Type), shared(condition.Status)
		stripped.Status.Conditions = append(stripped.Status.Conditions, condition)
	}
	return stripped
}

// shared keeps one copy of text that most Nodes repeat.
func shared[Text ~string](text Text) Text { return Text(unique.Make(string(text)).Value()) }

func labelsOf(node, cached *corev1.Node) map[string]string {
	if cached != nil && maps.Equal(node.Labels, cached.Labels) {
		return cached.Labels
	}
	labels := make(map[string]string, len(node.Labels))
	for key, value := range node.Labels {
		labels[shared(key)] = shared(value)
	}
	return labels
}

// Changed reports whether two stripped Nodes differ. After a kubelet's routine update they do not.
func Changed(before, after *corev1.Node) bool {
	return before.UID != after.UID || !before.DeletionTimestamp.Equal(after.DeletionTimestamp) ||
		!maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations) ||
		!reflect.DeepEqual(&before.Spec, &after.Spec) || !reflect.DeepEqual(&before.Status, &after.Status)
}

// FactsChanged is Changed, less the marks on which no queue depends.
func FactsChanged(before, after *corev1.Node) bool {
	same := *before
	same.Annotations, same.Spec = after.Annotations, after.Spec
	same.Status.VolumesInUse, same.Status.VolumesAttached = after.Status.VolumesInUse, after.Status.VolumesAttached
	return Changed(&same, after) || before.Spec.Unschedulable != after.Spec.Unschedulable ||
		nodestate.OutForReboot(before) != nodestate.OutForReboot(after) || nodestate.OutForRequest(before) != nodestate.OutForRequest(after) ||
		nodestate.Leaving(before) != nodestate.Leaving(after) ||
		before.Annotations[notice.AnnotationNotices] != after.Annotations[notice.AnnotationNotices]
}
