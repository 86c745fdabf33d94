// Command clusterapi runs Cluster API's MachineHealthCheck and MachineSet reconcilers, wired as
// Cluster API's own manager wires them, without the other reconcilers and the webhooks.
// It reads $KUBECONFIG, and serves nothing.
package main

import (
	"context"
	"errors"
	"flag"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinehealthcheck"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/feature"
	"sigs.k8s.io/cluster-api/util/index"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	name       = "cluster-api-controller-manager"
	syncPeriod = 10 * time.Minute
	qps, burst = 100, 200
)

func main() {
	flag.Func("feature-gates", "Cluster API's feature gates", feature.MutableGates.Set)
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	if err := run(ctrl.SetupSignalHandler()); err != nil {
		klog.Fatal(err)
	}
}

func run(ctx context.Context) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), clusterv1.AddToScheme(scheme)); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:  scheme,
		Cache:   setup.ManagerCacheOptions(scheme, name, "", syncPeriod),
		Client:  setup.ManagerClientOptions(),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	if err := index.ByMachineNode(ctx, manager); err != nil {
		return err
	}
	secrets, err := setup.CreateSecretCachingClient(manager)
	if err != nil {
		return err
	}
	clusters, err := clustercache.SetupWithManager(ctx, manager, clustercache.Options{
		SecretClient: secrets, Cache: setup.ClusterCacheCacheOptions(), Client: setup.ClusterCacheClientOptions(name, qps, burst),
	}, controller.Options{})
	if err != nil {
		return err
	}
	reconciler := &machinehealthcheck.Reconciler{Client: manager.GetClient(), ClusterCache: clusters}
	if err := reconciler.SetupWithManager(ctx, manager, controller.Options{}); err != nil {
		return err
	}
	sets := &machineset.Reconciler{Client: manager.GetClient(), APIReader: manager.GetAPIReader(), ClusterCache: clusters}
	if err := sets.SetupWithManager(ctx, manager, controller.Options{}); err != nil {
		return err
	}
	return manager.Start(ctx)
}
