package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/version"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/controller/internal/admission"
	"github.com/node-herald/node-herald/pkg/controller/internal/gate"
	"github.com/node-herald/node-herald/pkg/controller/internal/machine"
	"github.com/node-herald/node-herald/pkg/controller/internal/nodecache"
	"github.com/node-herald/node-herald/pkg/controller/internal/report"
	"github.com/node-herald/node-herald/pkg/controller/internal/rollout"
	"github.com/node-herald/node-herald/pkg/controller/internal/step"
	"github.com/node-herald/node-herald/pkg/controller/internal/upgrade"
	"github.com/node-herald/node-herald/pkg/internal/channel"
	"github.com/node-herald/node-herald/pkg/internal/drain"
)

const (
	maxLogBytes              = 64 << 10
	managementClusterTimeout = 10 * time.Second
)

// addUpgrades sets up the three reconcilers that carry plans out.
func (w *wiring) addUpgrades(ctx context.Context) error {
	if err := w.startInformers(ctx); err != nil {
		return err
	}
	core, err := coreclient.NewForConfigAndClient(w.manager.GetConfig(), w.manager.GetHTTPClient())
	if err != nil {
		return err
	}
	machines, err := w.machineGuard()
	if err != nil {
		return err
	}
	cached, live := w.manager.GetClient(), w.manager.GetAPIReader()
	reporter := report.New(w.manager.GetEventRecorder(name))
	gates := &gate.Keeper{Live: live, Clock: w.Clock, Namespace: w.Namespace}
	return errors.Join(
		w.metrics.Register(reporter),
		w.watchForPlans(&rollout.Reconciler{Client: cached, Clock: w.Clock, Report: reporter, ResolveChannel: channel.Resolve}),
		w.watchForAdmission(&admission.Reconciler{
			Client: cached, Live: live, Clock: w.Clock, Gates: gates, Report: reporter,
			ServerVersion: func(ctx context.Context) (string, error) { return serverVersion(ctx, core.RESTClient()) },
		}),
		w.watchForUpgrades(&upgrade.Reconciler{
			Client: cached, Live: live, Clock: w.Clock, Gates: gates, Report: reporter, Machines: machines,
			Drain:      drain.NewAPI(core.RESTClient()),
			Pods:       step.Builder{Namespace: w.Namespace, Image: w.Image},
			Departures: &nodecache.Departures{},
			OwnPod:     w.PodName,
			Logs: func(ctx context.Context, pod *corev1.Pod) (string, error) {
				options := &corev1.PodLogOptions{TailLines: new(int64(step.LogLines)), LimitBytes: new(int64(maxLogBytes))}
				log, err := core.Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
				return string(log), err
			},
		}),
	)
}

func (w *wiring) machineGuard() (*machine.Guard, error) {
	if w.ManagementCluster == nil {
		return nil, nil
	}
	config := rest.CopyConfig(w.ManagementCluster)
	config.QPS, config.Timeout = -1, managementClusterTimeout
	management, err := client.New(config, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("management cluster: %w", err)
	}
	return &machine.Guard{Client: management}, nil
}

func serverVersion(ctx context.Context, api rest.Interface) (string, error) {
	body, err := api.Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return "", err
	}
	var info version.Info
	err = json.Unmarshal(body, &info)
	return info.GitVersion, err
}
