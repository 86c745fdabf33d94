// Package daemon puts the controller's parts together, and runs them.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/fence"
	"github.com/node-herald/node-herald/pkg/controller/internal/nodecache"
	"github.com/node-herald/node-herald/pkg/controller/internal/options"
	"github.com/node-herald/node-herald/pkg/controller/internal/relist"
	"github.com/node-herald/node-herald/pkg/controller/internal/view"
	"github.com/node-herald/node-herald/pkg/internal/version"
)

const name = v1alpha1.ControllerName

// passTimeout keeps a request that hangs from holding a node for good.
const passTimeout = 2 * time.Minute

// wiring is what each part of the controller is set up from.
type wiring struct {
	*options.Options
	Timing
	Logger  logr.Logger
	manager manager.Manager
	metrics *prometheus.Registry
	// fence goes under every client that writes. It is nil with no election.
	fence *fence.Fence
	// core is for the requests that the manager's clients cannot make.
	core *coreclient.CoreV1Client
	// view is the leader's. nodes, upgrades and pods are the cache's, with their indexes.
	view                  *view.View
	nodes, upgrades, pods toolscache.Indexer
	// conditions are those that the cache keeps of a Node, and nodeWatch has it list the Nodes again.
	conditions                 nodecache.Conditions
	nodeWatch                  relist.Breaker
	admissionBell, upgradeBell bell
	// nodeCount follows the cache.
	nodeCount atomic.Int64
}

// run works until ctx ends or the leadership is lost.
func run(ctx context.Context, o *options.Options, logger logr.Logger, timing Timing) error {
	log.SetLogger(logger)
	// The heap is mostly the cache, and Go's default would let garbage grow as large again.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	cluster, err := loadKubeconfig(o.Kubeconfig)
	if err != nil {
		return fmt.Errorf("cannot use the cluster's credentials (%w): correct --kubeconfig", err)
	}
	w := &wiring{Options: o, Timing: timing, Logger: logger, metrics: prometheus.NewRegistry()}
	if err := w.connect(cluster); err != nil {
		return fmt.Errorf("cannot use the API server at %s: %w", cluster.Host, err)
	}
	if w.core, err = coreclient.NewForConfigAndClient(w.manager.GetConfig(), w.manager.GetHTTPClient()); err != nil {
		return err
	}
	for _, setUp := range []func(context.Context) error{
		w.addUpgrades,
		w.addReplacements,
		w.addTaints,
		w.addLifecycleHooks,
		w.addNotifications,
		w.addServer,
	} {
		if err := setUp(ctx); err != nil {
			return err
		}
	}
	return w.manager.Start(ctx)
}

// connect makes the manager. With an election, all of its clients are behind the fence.
func (w *wiring) connect(cluster *rest.Config) error {
	settings, err := w.managerOptions()
	if err != nil {
		return err
	}
	if !w.LeaderElect {
		w.manager, err = manager.New(cluster, settings)
		return err
	}
	lease, err := newLease(cluster, w.Namespace)
	if err != nil {
		return err
	}
	w.fence = fence.New(leaseTerm)
	cluster.Wrap(w.fence.Transport)
	settings.LeaderElection, settings.LeaderElectionID, settings.LeaderElectionReleaseOnCancel = true, name, true
	settings.LeaderElectionResourceLockInterface, settings.LeaseDuration = w.fence.Lock(lease), new(leaseDuration)
	if w.manager, err = manager.New(cluster, settings); err != nil {
		return err
	}
	lease.LockConfig.EventRecorder = w.manager.GetEventRecorderFor(lease.Identity()) //nolint:staticcheck,nolintlint // The lock takes no newer recorder. With a warm cache the linter can miss that this one is deprecated.
	return w.manager.Add(manager.RunnableFunc(w.fence.Wait))
}

// loadKubeconfig takes an empty path for the pod's own ServiceAccount.
func loadKubeconfig(path string) (config *rest.Config, err error) {
	if path == "" {
		config, err = rest.InClusterConfig()
	} else {
		config, err = clientcmd.BuildConfigFromFlags("", path)
	}
	if err != nil {
		return nil, err
	}
	// The API server's own fairness does the limiting.
	config.QPS, config.UserAgent = -1, name+"/"+version.String()
	return config, nil
}

func (w *wiring) managerOptions() (manager.Options, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), policyv1.AddToScheme(scheme),
		authorizationv1.AddToScheme(scheme), eventsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return manager.Options{}, err
	}
	stepPods, err := labels.Parse(v1alpha1.LabelNodeUpgrade)
	if err != nil {
		return manager.Options{}, err
	}
	return manager.Options{
		Scheme: scheme,
		Logger: w.Logger,
		Cache: cache.Options{
			DefaultTransform:            cache.TransformStripManagedFields(),
			ReaderFailOnMissingInformer: true,
			NewInformer:                 w.addInformer,
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Node{}:          {Transform: w.transform},
				&v1alpha1.NodeUpgrade{}: {Transform: w.transform},
				&corev1.Pod{}:           {Namespaces: map[string]cache.Config{w.Namespace: {}}, Label: stepPods},
			},
		},
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{ReconciliationTimeout: passTimeout},
	}, nil
}
