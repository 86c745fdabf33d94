package view_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/view/viewtest"
)

func queued(t *testing.T) *viewtest.Cluster {
	c := viewtest.New(t, "a")
	c.Queue(c.Plan("p", ""), "a")
	c.Sync()
	return c
}

func failure(c *viewtest.Cluster) *v1alpha1.NodeUpgradeStatus {
	status := c.View.Upgrade("p.a").Status.DeepCopy()
	status.Phase = v1alpha1.PhaseFailed
	return status
}

func TestAWriteShowsBeforeTheCacheHasIt(t *testing.T) {
	c := queued(t)
	stale := c.View.Upgrade("p.a")
	_, err := c.View.WriteStatus(t.Context(), stale, failure(c))
	require.NoError(t, err)
	assert.Len(t, c.View.Busy(), 1)

	_, err = c.View.WriteStatus(t.Context(), stale, &stale.Status)
	assert.True(t, apierrors.IsConflict(err), "a write from an older copy: %v", err)

	require.NoError(t, c.Delete(t.Context(), stale))
	c.Sync()
	assert.Empty(t, c.View.Busy(), "a deletion ends it")
}

func TestAFailureWhoseReplyIsLostIsFound(t *testing.T) {
	c := queued(t)
	require.NoError(t, c.View.CatchUp(t.Context()))
	c.LoseReply = errors.New("the connection was reset")
	_, err := c.View.WriteStatus(t.Context(), c.View.Upgrade("p.a"), failure(c))
	require.Error(t, err)
	assert.False(t, c.View.Certain())

	require.NoError(t, c.View.ReadDoubtful(t.Context()))
	assert.Len(t, c.View.Busy(), 1)
	assert.True(t, c.View.Certain())
}

func TestAWriteLeavesTheHistoryThatTheCacheLacks(t *testing.T) {
	c := queued(t)
	c.Edit("p.a", func(status *v1alpha1.NodeUpgradeStatus) {
		status.History = []v1alpha1.Run{{Reason: "First"}, {Reason: "Second"}}
	})
	c.Sync()
	require.Len(t, c.View.Upgrade("p.a").Status.History, 1)
	_, err := c.View.WriteStatus(t.Context(), c.View.Upgrade("p.a"), failure(c))
	require.NoError(t, err)
	assert.Len(t, c.Stored("p.a").Status.History, 2)
}

func TestAWriteReplacesOrRemovesAList(t *testing.T) {
	c := queued(t)
	for _, history := range [][]v1alpha1.Run{{{Reason: "First"}, {Reason: "Second"}}, {{Reason: "Second"}}, nil} {
		before := c.Stored("p.a")
		status := before.Status.DeepCopy()
		status.History = history
		_, err := c.View.WriteStatus(t.Context(), before, status)
		require.NoError(t, err)
		assert.Equal(t, history, c.Stored("p.a").Status.History)
	}
}

func TestANodeThatWasFoundGoneStaysGone(t *testing.T) {
	c := queued(t)
	require.NoError(t, c.Delete(t.Context(), c.View.Node("a")))
	node, err := c.View.ReadNode(t.Context(), "a")
	require.NoError(t, err)
	assert.Nil(t, node)
	assert.Empty(t, c.View.Nodes())

	c.Add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "successor"}})
	c.Sync()
	assert.EqualValues(t, "successor", c.View.Node("a").UID)
}

// slowReplies lets something happen between the API server's answer to a Get and its arrival.
type slowReplies struct {
	client.Client
	meanwhile func()
}

func (s slowReplies) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	defer s.meanwhile()
	return s.Client.Get(ctx, key, object, options...)
}

func TestALateNotFoundHidesNoSuccessor(t *testing.T) {
	c := queued(t)
	var successor client.Object
	c.Client = slowReplies{c.Client, func() {
		c.Add(successor)
		c.Sync()
	}}
	c.NewLeader()

	require.NoError(t, c.Delete(t.Context(), c.View.Node("a")))
	successor = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "successor"}}
	node, err := c.View.ReadNode(t.Context(), "a")
	require.NoError(t, err)
	assert.Nil(t, node)
	assert.NotNil(t, c.View.Node("a"))

	require.NoError(t, c.Delete(t.Context(), c.View.Upgrade("p.a")))
	successor = &v1alpha1.NodeUpgrade{ObjectMeta: metav1.ObjectMeta{Name: "p.a", UID: "successor"}}
	upgrade, err := c.View.ReadUpgrade(t.Context(), "p.a")
	require.NoError(t, err)
	assert.Nil(t, upgrade)
	assert.NotNil(t, c.View.Upgrade("p.a"))
}

func TestAPlanIsCompiledOnlyWhenItIsEdited(t *testing.T) {
	c := queued(t)
	first := c.View.Intent(c.Clock.Now())
	c.Sync()
	assert.Same(t, first, c.View.Intent(c.Clock.Now()))

	c.Plan("q", "")
	c.Sync()
	second := c.View.Intent(c.Clock.Now())
	assert.Len(t, second.Plans, 2)
	assert.Same(t, first.Owner("p"), second.Owner("p"))
}
