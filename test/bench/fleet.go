package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/node-herald/node-herald/internal/test/harness"
	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

const (
	fleetWriters = 8
	firstBoot    = "first-boot"
)

// fleet plays the kubelets and agents of more nodes than there is room for real agents. Once allowed to, its nodes reboot at once.
type fleet struct {
	t      harness.T
	client *kubernetes.Clientset
	// rebootsAllowed is closed by allowReboots.
	rebootsAllowed chan struct{}
	reboots        atomic.Int64
	following      context.Context
	stopFollowing  context.CancelFunc

	mu sync.Mutex
	// handovers holds the time from each uncordon to the next cordon.
	handovers []time.Duration
	freedAt   time.Time
}

func startFleet(t harness.T, cluster *harness.Cluster, size int) *fleet {
	config := rest.CopyConfig(cluster.Config)
	config.ContentType = "application/vnd.kubernetes.protobuf"
	f := &fleet{t: t, client: kubernetes.NewForConfigOrDie(config), rebootsAllowed: make(chan struct{})}
	f.following, f.stopFollowing = context.WithCancel(t.Context())
	t.Cleanup(f.stopFollowing)
	f.each(size, func(name string) error {
		node := realisticNode(name)
		_, err := f.client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
		return err
	})
	follow(f, "nodes", &corev1.Node{}, func(before, after *corev1.Node) {
		f.timeHandover(before, after)
		if nonce := after.Annotations[notice.AnnotationFreshnessRequest]; nonce != "" &&
			nonce != before.Annotations[notice.AnnotationFreshnessRequest] {
			go func() { f.check(f.answer(after)) }()
		}
	})
	follow(f, "pods", &corev1.Pod{}, func(before, pod *corev1.Pod) {
		if before.Name == "" && pod.Labels[notice.LabelStep] == string(v1alpha1.StepReboot) {
			go func() { f.check(f.reboot(pod)) }()
		}
	})
	return f
}

// follow calls changed with an empty object as before for one that is new.
func follow[Object interface {
	*corev1.Node | *corev1.Pod
	runtime.Object
}](f *fleet, resource string, empty Object, changed func(before, after Object)) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(f.client.CoreV1().RESTClient(), resource, "", fields.Everything()), ObjectType: empty,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { changed(empty, object.(Object)) },
			UpdateFunc: func(before, after any) { changed(before.(Object), after.(Object)) },
		},
	})
	go informer.RunWithContext(f.following)
	cache.WaitForCacheSync(f.t.Context().Done(), informer.HasSynced)
}

func (f *fleet) check(err error) {
	if err != nil && f.t.Context().Err() == nil {
		f.t.Errorf("playing a node: %v", err)
	}
}

func nodeName(index int) string { return fmt.Sprintf("node-%04d", index) }

func (f *fleet) each(count int, do func(name string) error) {
	var group errgroup.Group
	group.SetLimit(fleetWriters)
	for i := range count {
		group.Go(func() error { return do(nodeName(i)) })
	}
	harness.Must(f.t, group.Wait())
}

func (f *fleet) patchStatus(name, format string, args ...any) error {
	_, err := f.client.CoreV1().Nodes().Patch(f.t.Context(), name, types.StrategicMergePatchType, fmt.Appendf(nil, format, args...),
		metav1.PatchOptions{}, "status")
	return err
}

func (f *fleet) heartbeat(name string) error {
	return f.patchStatus(name,
		`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}],"images":[{"names":["new"],"sizeBytes":1}]}}`,
		time.Now().UTC().Format(time.RFC3339))
}

func (f *fleet) requireReboot(name string) error {
	return f.patchStatus(name, `{"status":{"conditions":[{"type":"UpgradePending","status":"True"}]}}`)
}

// fillHistory gives the node's NodeUpgrade as many runs as it keeps.
func (f *fleet) fillHistory(name string) error {
	var history []v1alpha1.Run
	for i := range 10 {
		at := time.Now().AddDate(0, 0, 7*(i-10))
		history = append(history, v1alpha1.Run{
			Trigger: v1alpha1.TriggerUpgradePending, StartedAt: metav1.NewTime(at), EndedAt: new(metav1.NewTime(at.Add(4 * time.Minute))),
			OutOfServiceSeconds: 230, Result: v1alpha1.PhaseCompleted, Reason: v1alpha1.ReasonSucceeded,
			Before: v1alpha1.NodeVersions{Version: "v1.34.3", Kernel: fmt.Sprintf("6.1.0-%d-cloud-amd64", 30+i)},
			After:  v1alpha1.NodeVersions{Version: "v1.34.3", Kernel: fmt.Sprintf("6.1.0-%d-cloud-amd64", 31+i)},
		})
	}
	patch, err := json.Marshal(map[string]v1alpha1.NodeUpgradeStatus{"status": {History: history}})
	if err != nil {
		return err
	}
	return f.client.RESTClient().Patch(types.MergePatchType).SetHeader("Accept", runtime.ContentTypeJSON).
		AbsPath("/apis", v1alpha1.GroupVersion.String(), "nodeupgrades", planName+"."+name, "status").Body(patch).Do(f.t.Context()).Error()
}

func (f *fleet) answer(node *corev1.Node) error {
	reply, err := json.Marshal(notice.Freshness{
		Nonce: node.Annotations[notice.AnnotationFreshnessRequest], BootID: node.Status.NodeInfo.BootID,
	})
	if err != nil {
		return err
	}
	return f.patchStatus(node.Name, `{"metadata":{"annotations":{%q:%q}}}`, notice.AnnotationFreshnessReply, reply)
}

func (f *fleet) allowReboots() { close(f.rebootsAllowed) }

func (f *fleet) reboot(pod *corev1.Pod) error {
	<-f.rebootsAllowed
	f.reboots.Add(1)
	_, err := f.client.CoreV1().Pods(pod.Namespace).Patch(f.t.Context(), pod.Name, types.MergePatchType,
		[]byte(`{"status":{"phase":"Succeeded"}}`), metav1.PatchOptions{}, "status")
	if err != nil {
		return err
	}
	return f.patchStatus(pod.Spec.NodeName, `{"status":{"nodeInfo":{"bootID":%q},"conditions":[{"type":"UpgradePending","status":"False"}]}}`,
		pod.UID)
}

func (f *fleet) timeHandover(before, after *corev1.Node) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case before.Spec.Unschedulable && !after.Spec.Unschedulable:
		f.freedAt = time.Now()
	case !before.Spec.Unschedulable && after.Spec.Unschedulable && !f.freedAt.IsZero():
		f.handovers = append(f.handovers, time.Since(f.freedAt))
	}
}

func (f *fleet) handoversSoFar() []time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.handovers)
}

// realisticNode has a cloud node's labels, annotations, conditions and images.
func realisticNode(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name},
		Annotations: map[string]string{
			notice.AnnotationNotices: `{"version":1,"conditions":["UpgradePending"]}`,
		}}}
	for i := range 18 {
		node.Labels[fmt.Sprint("cloud.example.com/property-", i)] = fmt.Sprint("value-", i)
	}
	for i := range 5 {
		node.Annotations[fmt.Sprint("cloud.example.com/note-", i)] = fmt.Sprintf("%080d", i)
	}
	node.Status.NodeInfo = corev1.NodeSystemInfo{BootID: firstBoot, KubeletVersion: "v1.34.3", OSImage: "Debian GNU/Linux 12 (bookworm)"}
	for _, kind := range []corev1.NodeConditionType{
		corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, notice.ConditionUpgradePending, corev1.NodeReady,
	} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type: kind, Status: corev1.ConditionFalse, Reason: "AsExpected", Message: "there is nothing to report about this",
			LastTransitionTime: metav1.Now(),
		})
	}
	node.Status.Conditions[len(node.Status.Conditions)-1].Status = corev1.ConditionTrue
	withImages(node)
	return node
}
