package daemon

import (
	"context"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/json"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

// withUpgradeWatch gives the source a watch that knows its kind. client-go's parses each event five times to find that out,
// and in a rollout an event with a whole history follows every write.
func withUpgradeWatch(source toolscache.ListerWatcher, api rest.Interface) toolscache.ListerWatcher {
	return &toolscache.ListWatch{
		ListWithContextFunc: toolscache.ToListerWatcherWithContext(source).ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch, options.AllowWatchBookmarks = true, true
			body, err := api.Get().AbsPath("/apis", v1alpha1.GroupVersion.String(), "nodeupgrades").SetHeader("Accept", runtime.ContentTypeJSON).
				SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
			if err != nil {
				return nil, err
			}
			return watch.NewStreamWatcher(upgradeEvents{body, json.NewDecoderCaseSensitivePreserveInts(body)},
				apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
		},
	}
}

type upgradeEvents struct {
	body    io.Closer
	decoder json.Decoder
}

func (e upgradeEvents) Close() { _ = e.body.Close() }

func (e upgradeEvents) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object struct {
			v1alpha1.NodeUpgrade
			// An error's object has these instead, and a status that is only a word, and so fails to decode.
			Code    int32               `json:"code"`
			Reason  metav1.StatusReason `json:"reason"`
			Message string              `json:"message"`
		} `json:"object"`
	}
	err, object := e.decoder.Decode(&event), &event.Object
	if event.Type == watch.Error {
		return event.Type, &metav1.Status{Status: metav1.StatusFailure, Code: object.Code, Reason: object.Reason, Message: object.Message}, nil
	}
	return event.Type, &object.NodeUpgrade, err
}
