// Package kube is the agent's connection to the API server. It links core/v1
// and policy/v1 only: the full clientset would cost every node memory.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/node-herald/node-herald/pkg/agent/internal/credentials"
	"github.com/node-herald/node-herald/pkg/internal/version"
)

// Component is the agent's name as a field manager, user agent and source of Events.
const Component = "herald-agent"

const (
	requestTimeout = 10 * time.Second
	// A slow server still acknowledges packets. One that does not is gone, and TCP's
	// own back-off would notice its return too late.
	unacknowledgedTimeout = 2 * time.Second
)

// Operation labels a kind of request in metrics.
type Operation string

// The operations.
const (
	OperationWatch       Operation = "watch_node"
	OperationGet         Operation = "get_node"
	OperationPatchStatus Operation = "patch_status"
	OperationEvent       Operation = "create_event"
	OperationPatch       Operation = "patch_node"
	OperationListPods    Operation = "list_pods"
	OperationEvict       Operation = "evict_pod"
	OperationDelete      Operation = "delete_pod"
)

// Operations lists every Operation.
func Operations() []Operation {
	return []Operation{
		OperationWatch, OperationGet, OperationPatchStatus, OperationEvent, OperationPatch, OperationListPods, OperationEvict, OperationDelete,
	}
}

// Client follows changes of its credentials: it reads them again after any
// failure that they could explain, and whenever the watch is renewed.
type Client struct {
	load    credentials.Loader
	onError func(Operation)
	codecs  serializer.CodecFactory

	mu      sync.Mutex
	current *connection
	suspect bool
}

type connection struct {
	rest   rest.Interface
	config *rest.Config
	dialer *connrotation.Dialer
}

// NewClient returns a Client that has not read its credentials yet.
func NewClient(load credentials.Loader, onError func(Operation)) (*Client, error) {
	scheme := runtime.NewScheme()
	err := errors.Join(corev1.AddToScheme(scheme), policyv1.AddToScheme(scheme))
	return &Client{load: load, onError: onError, codecs: serializer.NewCodecFactory(scheme)}, err
}

// CheckCredentials tells whether they can be used, without contacting the server.
func (c *Client) CheckCredentials() error {
	_, err := c.connect()
	return err
}

// Do runs one bounded exchange with the core/v1 API.
func (c *Client) Do(ctx context.Context, operation Operation, exchange func(context.Context, rest.Interface) error) error {
	return c.do(ctx, operation, requestTimeout, exchange)
}

func (c *Client) do(parent context.Context, operation Operation, timeout time.Duration, exchange func(context.Context, rest.Interface) error) error {
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	conn, err := c.connect()
	if err == nil {
		err = exchange(ctx, conn.rest)
	}
	if apierrors.IsUnauthorized(err) {
		c.reloadCredentials()
		if renewed, _ := c.connect(); renewed != conn {
			conn, err = renewed, exchange(ctx, renewed.rest)
		}
	}
	if err == nil || parent.Err() != nil || isOrdinary(err) {
		return err
	}
	c.onError(operation)
	c.reloadCredentials()
	if conn != nil && ctx.Err() != nil {
		conn.dialer.CloseAll() // A load balancer can keep a connection to a dead server open.
	}
	return err
}

// isOrdinary tells the answers that a healthy exchange can end in.
func isOrdinary(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause)
}

func (c *Client) reloadCredentials() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.suspect = true
}

// connect keeps the last good credentials when new ones cannot be used, as in mid-rotation.
func (c *Client) connect() (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil && !c.suspect {
		return c.current, nil
	}
	c.suspect = false
	config, err := c.load()
	if err == nil && (c.current == nil || !sameIdentity(config, c.current.config)) {
		var next *connection
		if next, err = c.dial(config); err == nil {
			if c.current != nil {
				c.current.dialer.CloseAll()
			}
			c.current = next
		}
	}
	if c.current == nil {
		return nil, err
	}
	return c.current, nil
}

func sameIdentity(a, b *rest.Config) bool {
	return a.Host == b.Host && a.BearerToken == b.BearerToken && reflect.DeepEqual(a.TLSClientConfig, b.TLSClientConfig)
}

func (c *Client) dial(loaded *rest.Config) (*connection, error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: requestTimeout, Control: limitUnacknowledged}).DialContext)
	config := rest.CopyConfig(loaded)
	config.Dial = dialer.DialContext
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = c.codecs.WithoutConversion()
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.UserAgent = Component + "/" + version.String()
	config.DisableCompression = true
	config.QPS = -1 // A client-side limit would eat the notice period.
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig's credentials: %w; check its certificate, key and authority", err)
	}
	return &connection{rest: client, config: loaded, dialer: dialer}, nil
}

func limitUnacknowledged(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) {
		// A sandbox may lack the option, and requestTimeout still applies there.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(unacknowledgedTimeout.Milliseconds()))
	})
}
