package daemon

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

// pagesExpire lists its Nodes in pages whose token has always expired, and cannot stream a list.
type pagesExpire struct{ nodes int }

func (p pagesExpire) List(options metav1.ListOptions) (runtime.Object, error) {
	if options.Continue != "" {
		return nil, apierrors.NewResourceExpired("the continue token is too old")
	}
	list := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}}
	for i := range p.nodes {
		if options.Limit > 0 && int64(i) == options.Limit {
			list.Continue = "more"
			break
		}
		list.Items = append(list.Items, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}})
	}
	return list, nil
}

func (pagesExpire) Watch(options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents != nil {
		return nil, apierrors.NewBadRequest("lists are not streamed")
	}
	return watch.NewFake(), nil
}

func TestAListWhosePagesExpireLosesNothing(t *testing.T) {
	const nodes = 2*pageSize + 1
	w := new(wiring)
	informer := w.newInformer(pagesExpire{nodes}, &corev1.Node{}, 0, nil)
	w.nodes = informer.GetIndexer()
	go informer.RunWithContext(t.Context())
	require.True(t, toolscache.WaitForCacheSync(t.Context().Done(), informer.HasSynced))
	assert.Len(t, informer.GetStore().ListKeys(), nodes)
}

func TestASecondListHoldsOnlyWhatHasChanged(t *testing.T) {
	newStore := func() toolscache.Indexer { return toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, nil) }
	w := &wiring{nodes: newStore(), upgrades: newStore()}
	meta := metav1.ObjectMeta{Name: "n", ResourceVersion: "7", Labels: map[string]string{"pool": "a"}}
	node, upgrade := &corev1.Node{ObjectMeta: meta}, &v1alpha1.NodeUpgrade{ObjectMeta: meta}
	node.Status.Conditions = []corev1.NodeCondition{{Type: "KernelDeadlock", Status: corev1.ConditionTrue}}
	upgrade.Status.History = []v1alpha1.Run{{Reason: v1alpha1.ReasonNothingToDo}, {Reason: v1alpha1.ReasonSucceeded}}
	cachedNode, cachedUpgrade := w.stripNode(node), w.stripUpgrade(upgrade)
	require.NoError(t, errors.Join(w.nodes.Add(cachedNode), w.upgrades.Add(cachedUpgrade)))

	// An object is stripped twice on its way from a list.
	assert.Same(t, cachedNode, w.stripNode(w.stripNode(node.DeepCopy())))
	assert.Same(t, cachedUpgrade, w.stripUpgrade(w.stripUpgrade(upgrade.DeepCopy())))

	relabelled := node.DeepCopy()
	relabelled.Labels["pool"] = "b"
	assert.Equal(t, "b", w.stripNode(relabelled).Labels["pool"])
	assert.Equal(t, "a", cachedNode.Labels["pool"])

	upgrade.Spec.Hold = true
	assert.True(t, w.stripUpgrade(upgrade).Spec.Hold, "a restored etcd uses a version again")
	w.conditions.Name([]*v1alpha1.RepairPolicy{{Spec: v1alpha1.RepairPolicySpec{Conditions: []v1alpha1.SickCondition{{Type: "KernelDeadlock"}}}}})
	assert.Len(t, w.stripNode(node).Status.Conditions, 1, "a policy has named a condition that the cached Node lacks")
}
