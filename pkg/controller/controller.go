// Package controller runs herald-controller.
package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/nodecache"
)

const name = "herald-controller"

// passTimeout keeps a request that hangs from holding a node for good.
const passTimeout = 2 * time.Minute

// Options configures Run.
type Options struct {
	// Cluster is the cluster whose nodes are upgraded.
	Cluster *rest.Config
	// ManagementCluster, if set, holds the nodes' Cluster API Machines.
	ManagementCluster *rest.Config
	// Namespace holds the step pods, their Secrets and the leader's Lease.
	Namespace string
	// Image holds /usr/local/bin/herald-reboot.
	Image string
	// PodName is the pod in which the controller runs, if any.
	PodName     string
	LeaderElect bool
	// Listen is the address for /metrics, /healthz and /readyz. Empty serves nothing.
	Listen string
	// Clock is the real one if nil.
	Clock  clock.WithTicker
	Logger logr.Logger
}

// wiring is what each part of the controller is set up from.
type wiring struct {
	Options
	manager manager.Manager
	metrics *prometheus.Registry
}

// Run works until ctx ends or the leadership is lost.
func Run(ctx context.Context, options Options) error {
	if options.Cluster == nil || options.Namespace == "" || options.Image == "" {
		return errors.New("a cluster, a namespace and the image that holds herald-reboot are all needed")
	}
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	mgr, err := newManager(options)
	if err != nil {
		return fmt.Errorf("connecting to the API server: %w", err)
	}
	w := &wiring{Options: options, manager: mgr, metrics: prometheus.NewRegistry()}
	for _, setUp := range []func(context.Context) error{w.addUpgrades, w.addServer} {
		if err := setUp(ctx); err != nil {
			return err
		}
	}
	return mgr.Start(ctx)
}

func newManager(options Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	stepPods, err := labels.Parse(v1alpha1.LabelNodeUpgrade)
	if err != nil {
		return nil, err
	}
	cluster := rest.CopyConfig(options.Cluster)
	// The API server's own fairness does the limiting.
	cluster.QPS, cluster.RateLimiter = -1, nil
	return manager.New(cluster, manager.Options{
		Scheme: scheme,
		Logger: options.Logger,
		Cache: cache.Options{
			DefaultTransform:            cache.TransformStripManagedFields(),
			ReaderFailOnMissingInformer: true,
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Node{}: {Transform: nodecache.Strip},
				&corev1.Pod{}:  {Namespaces: map[string]cache.Config{options.Namespace: {}}, Label: stepPods},
			},
		},
		Metrics:                       metricsserver.Options{BindAddress: "0"},
		Controller:                    config.Controller{SkipNameValidation: new(true), ReconciliationTimeout: passTimeout},
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              name,
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
}
