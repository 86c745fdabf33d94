package gcp

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	gce "cloud.google.com/go/compute/metadata"

	"github.com/node-herald/node-herald/pkg/agent/internal/source/metadata"
)

// server is Google's client over a transport that supplies what it lacks: a
// host per client, a bound on replies, the ETag, and errors as they happen.
type server struct{ client *gce.Client }

func newServer(client *metadata.Client) server {
	return server{gce.NewClient(&http.Client{Transport: transport{client}})}
}

func (s server) get(ctx context.Context, path string, query url.Values) (value, etag string, err error) {
	suffix := "instance/" + path
	if len(query) > 0 {
		suffix += "?" + query.Encode()
	}
	var seen exchange
	value, err = s.client.GetWithContext(context.WithValue(ctx, exchangeKey{}, &seen), suffix)
	if seen.err != nil {
		return "", "", seen.err
	}
	return strings.TrimSpace(value), seen.etag, err
}

// exchange carries what the transport saw past the library.
type (
	exchange struct {
		etag string
		err  error
	}
	exchangeKey struct{}
)

// errNoRetry is an error that the library does not retry behind our back.
var errNoRetry = errors.New("metadata request failed")

type transport struct{ client *metadata.Client }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	seen := request.Context().Value(exchangeKey{}).(*exchange)
	response, err := t.client.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		err = metadata.StatusError{Path: request.URL.Path, Code: response.StatusCode}
	}
	if err != nil {
		seen.err = err
		return nil, errNoRetry
	}
	seen.etag = response.Header.Get("ETag")
	return response, nil
}
