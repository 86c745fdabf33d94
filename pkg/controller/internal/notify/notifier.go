// Package notify tells people and webhooks of terminations, maintenance and the outcomes of upgrades.
//
// What there is to say follows from the objects as they are. A log of sent news keeps what has been said.
// Each receiver has an outbox and a goroutine of its own, so one that is down delays nothing.
package notify

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/backoff"
)

const (
	requestTimeout = 15 * time.Second
	sentLogRetry   = 5 * time.Second
	longestBackoff = 5 * time.Minute
	// farewell is how long a controller that stops may go on sending. Its own node may be the news.
	farewell = 3 * time.Second
)

// Options configures a Notifier.
type Options struct {
	Cache cache.Cache
	Core  coreclient.CoreV1Interface
	// Namespace holds the Secret and the log of sent news.
	Namespace string
	Clock     clock.PassiveClock
	Logger    logr.Logger
	// MayWrite returns an error once another process may be the leader.
	MayWrite func() error
}

// Notifier is a manager.Runnable, for the leader alone.
type Notifier struct {
	Options
	board   *board
	metrics metrics
	// loaded says that the sentLog has been read. From then on the board knows better.
	loaded bool
	// saving keeps an older log of sent news from overwriting a newer one.
	saving sync.Mutex
	// plans are those on the board, by name. The watches of plans and of NodeUpgrades take turns to post them.
	plans map[string]*v1alpha1.UpgradePlan
	// lastWork is when work last ended on any node, by the plan's name. It outlives a plan, which may be created again.
	lastWork    map[string]time.Time
	postingPlan sync.Mutex
}

// New returns a Notifier whose metrics are in registry.
func New(options Options, registry prometheus.Registerer) *Notifier {
	return &Notifier{
		Options: options, board: newBoard(), metrics: newMetrics(registry),
		plans: map[string]*v1alpha1.UpgradePlan{}, lastWork: map[string]time.Time{},
	}
}

// Start works until ctx ends.
func (n *Notifier) Start(ctx context.Context) error {
	if err := n.watchNews(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	var couriers sync.WaitGroup
	abort := func() {}
	n.watchSecret(ctx, func(secret *corev1.Secret) {
		receivers, err := receiversIn(secret)
		if err != nil {
			n.metrics.configInvalid.Set(1)
			n.Logger.Error(err, "The Secret is refused, and the receivers stay as they were",
				"secret", notice.NotificationsSecret, "key", notice.NotificationsKey)
			return
		}
		told, err := n.load(ctx)
		if err != nil {
			return
		}
		abort()
		couriers.Wait()
		n.board.subscribe(receivers, told, n.Clock.Now())
		n.metrics.track(receivers)
		n.metrics.configInvalid.Set(0)
		n.Logger.Info("Notifications are configured", "receivers", len(receivers))

		var sending context.Context
		sending, abort = context.WithCancel(context.WithoutCancel(ctx))
		for _, r := range receivers {
			couriers.Go(func() { n.deliver(sending, ctx.Done(), r) })
		}
	})
	defer time.AfterFunc(farewell, abort).Stop()
	couriers.Wait()
	return nil
}

func receiversIn(secret *corev1.Secret) ([]*receiver, error) {
	if secret == nil {
		return nil, nil
	}
	content, present := secret.Data[notice.NotificationsKey]
	if !present {
		return nil, fmt.Errorf("it has no key %s", notice.NotificationsKey)
	}
	return parseConfig(content)
}

// load reads the sentLog once, and fails only when ctx ends.
func (n *Notifier) load(ctx context.Context) (told sentLog, err error) {
	if n.loaded {
		return nil, nil
	}
	err = wait.PollUntilContextCancel(ctx, sentLogRetry, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		var err error
		if told, err = loadSent(ctx, n.Core.ConfigMaps(n.Namespace)); err != nil {
			n.Logger.Error(err, "Notifications wait until the record of earlier ones can be read", "configMap", notice.NotificationsConfigMap)
		}
		n.loaded = err == nil
		return n.loaded, nil
	})
	return told, err
}

// deliver sends one receiver's batches until ctx ends. When stopping closes, it sends one more at once.
func (n *Notifier) deliver(ctx context.Context, stopping <-chan struct{}, r *receiver) {
	wake, pause, failures := n.board.wake(r.name), r.batchWindow, 0
	// unsaved rings when the log of sent news is to be written again.
	var unsaved <-chan time.Time
	for last := false; !last; {
		select {
		case <-wake:
		case <-unsaved:
		case <-stopping:
		case <-ctx.Done():
		}
		select {
		case <-time.After(pause):
		case <-stopping:
			last = true
		case <-ctx.Done():
			return
		}
		sent, err := n.sendBatch(ctx, r)
		if failures++; err == nil {
			failures = 0
		}
		pause = backoff.Doubling(1+failures, r.batchWindow, max(longestBackoff, r.batchWindow))
		if err != nil && ctx.Err() == nil {
			n.Logger.Error(nil, "A notification was not delivered", "receiver", r.name, "cause", failureKind(err), "retryIn", pause.String())
		}
		if sent || unsaved != nil {
			unsaved = n.save(ctx)
		}
	}
}

func (n *Notifier) sendBatch(ctx context.Context, r *receiver) (sent bool, err error) {
	batch, dropped := n.board.next(r.name, n.Clock.Now())
	if dropped > 0 {
		n.metrics.dropped.WithLabelValues(r.name).Add(float64(dropped))
		n.Logger.Error(nil, "Announcements were given up, because their receiver stayed down", "receiver", r.name, "announcements", dropped)
	}
	if len(batch) == 0 {
		return false, nil
	}
	notification, err := compose(r, batch)
	if err != nil {
		n.Logger.Error(err, "The receiver's template failed, so the default one is used", "receiver", r.name)
	}
	if err := n.MayWrite(); err != nil {
		n.board.settle(r.name, nil)
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, up := resultSent, 1.0
	if err = r.sender.send(ctx, notification); err != nil {
		result, up, batch = resultFailed, 0, nil
	}
	n.board.settle(r.name, batch)
	n.metrics.up.WithLabelValues(r.name).Set(up)
	n.metrics.messages.WithLabelValues(r.name, result).Inc()
	return err == nil, err
}

// save writes the log of sent news. If that fails, it returns when to try again.
func (n *Notifier) save(ctx context.Context) (retry <-chan time.Time) {
	n.saving.Lock()
	defer n.saving.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := n.board.remembered().save(ctx, n.Core.ConfigMaps(n.Namespace), n.Namespace); err != nil {
		n.Logger.Error(err, "The record of notifications cannot be written, so a restart would repeat the latest",
			"configMap", notice.NotificationsConfigMap)
		return time.After(sentLogRetry)
	}
	return nil
}
