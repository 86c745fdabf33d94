// Package nodecache keeps of each Node only what the controller reads.
package nodecache

import (
	"slices"
	"strings"
	"sync"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/internal/cordon"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// Strip is the cache's transform.
func Strip(object any) (any, error) {
	if node, isNode := object.(*corev1.Node); isNode {
		return Stripped(node), nil
	}
	return object, nil
}

// Stripped returns a Node that may be patched, but never updated.
func Stripped(node *corev1.Node) *corev1.Node {
	info := node.Status.NodeInfo
	stripped := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion,
			CreationTimestamp: node.CreationTimestamp, DeletionTimestamp: node.DeletionTimestamp, Labels: make(map[string]string, len(node.Labels)),
		},
		Spec:   corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{BootID: info.BootID, KubeletVersion: shared(info.KubeletVersion), OSImage: shared(info.OSImage)}},
	}
	for key, value := range node.Labels {
		stripped.Labels[shared(key)] = shared(value)
	}
	for key, value := range node.Annotations {
		if strings.HasPrefix(key, "nodeherald.io/") || key == cordon.AnnotationScaleDownDisabled || key == cordon.AnnotationDoNotDisrupt {
			metav1.SetMetaDataAnnotation(&stripped.ObjectMeta, shared(key), shared(value))
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady || slices.Contains(notice.ConditionTypes(), condition.Type) {
			condition.LastHeartbeatTime, condition.Reason, condition.Message = metav1.Time{}, shared(condition.Reason), shared(condition.Message)
			stripped.Status.Conditions = append(stripped.Status.Conditions, condition)
		}
	}
	return stripped
}

// shared keeps one copy of text that most Nodes repeat.
func shared(text string) string { return unique.Make(text).Value() }

// Changed reports whether two stripped Nodes differ. After a kubelet's routine update they do not.
func Changed(before, after *corev1.Node) bool {
	same := *before
	same.ResourceVersion = after.ResourceVersion
	return !equality.Semantic.DeepEqual(&same, after)
}

// FactsChanged is Changed, less the cordon, taints and annotations, on which no queue depends.
func FactsChanged(before, after *corev1.Node) bool {
	same := *before
	same.Annotations, same.Spec = after.Annotations, after.Spec
	return Changed(&same, after)
}

// Departure is how a Node came to be deleted.
type Departure int

// The departures.
const (
	// Lost: it was not Ready and not terminating, or nobody saw.
	Lost Departure = iota
	// Orderly: it was Ready, or terminating.
	Orderly
	// Awaited: the watch may be about to tell.
	Awaited
)

// DeparturePatience is how far the watch may lag behind a read that found the Node gone.
const DeparturePatience = 5 * time.Second

const departureMemory = 10 * time.Minute

// Departures remembers the last state of deleted Nodes. Forgetting, as in a restart, errs towards a failure.
type Departures struct {
	mutex sync.Mutex
	known map[types.UID]departure
	// order lists the entries, oldest first.
	order []types.UID
}

type departure struct {
	how Departure
	at  time.Time
}

// Record notes a Node's state at its deletion.
func (d *Departures) Record(node *corev1.Node, now time.Time) {
	how := Lost
	if nodestate.Ready(node) || nodestate.Terminating(node) {
		how = Orderly
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.remember(node.UID, departure{how, now})
}

// Of says how the Node went.
func (d *Departures) Of(uid types.UID, now time.Time) Departure {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	entry, known := d.known[uid]
	if !known {
		entry = departure{Awaited, now}
		d.remember(uid, entry)
	}
	if entry.how == Awaited && now.Sub(entry.at) >= DeparturePatience {
		return Lost
	}
	return entry.how
}

func (d *Departures) remember(uid types.UID, entry departure) {
	for len(d.order) > 0 && entry.at.Sub(d.known[d.order[0]].at) > departureMemory {
		delete(d.known, d.order[0])
		d.order = d.order[1:]
	}
	if d.known == nil {
		d.known = map[types.UID]departure{}
	}
	d.known[uid], d.order = entry, append(d.order, uid)
}
