package daemon

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

func eventsOf(t *testing.T, stream string) (events []watch.Event) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/apis/nodeherald.io/v1alpha1/nodeupgrades?allowWatchBookmarks=true&resourceVersion=7&watch=true", r.RequestURI)
		_, _ = io.WriteString(w, stream)
	}))
	defer server.Close()
	source := withUpgradeWatch(pagesExpire{}, coreclient.NewForConfigOrDie(&rest.Config{Host: server.URL}).RESTClient())
	watcher, err := toolscache.ToListerWatcherWithContext(source).WatchWithContext(t.Context(), metav1.ListOptions{ResourceVersion: "7"})
	require.NoError(t, err)
	for event := range watcher.ResultChan() {
		events = append(events, event)
	}
	return events
}

func TestTheWatchOfNodeUpgrades(t *testing.T) {
	const modified = `{"type":"MODIFIED","object":{"metadata":{"name":"p.a"},"status":{"phase":"Failed","reason":"StepFailed"}}}` + "\n"
	failed := watch.Event{Type: watch.Modified, Object: &v1alpha1.NodeUpgrade{
		ObjectMeta: metav1.ObjectMeta{Name: "p.a"},
		Status:     v1alpha1.NodeUpgradeStatus{Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonStepFailed},
	}}
	t.Run("passes on the server's error", func(t *testing.T) {
		events := eventsOf(t, modified+`{"type":"ERROR","object":{"kind":"Status","status":"Failure","message":"too old","reason":"Expired"}}`)
		require.Len(t, events, 2)
		assert.Equal(t, failed, events[0])
		assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(events[1].Object)))
		assert.EqualError(t, apierrors.FromObject(events[1].Object), "too old")
	})
	t.Run("drops an event that is cut off", func(t *testing.T) {
		assert.Equal(t, []watch.Event{failed}, eventsOf(t, modified+modified[:60]))
	})
	t.Run("ends at an object that does not fit", func(t *testing.T) {
		events := eventsOf(t, `{"type":"MODIFIED","object":{"metadata":{"name":"p.a"},"status":{"attempts":"many"}}}`+modified)
		require.Len(t, events, 1)
		assert.Equal(t, watch.Error, events[0].Type)
	})
}
