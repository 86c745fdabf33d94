package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/controller/internal/admission"
	"github.com/node-herald/node-herald/pkg/controller/internal/gate"
	"github.com/node-herald/node-herald/pkg/controller/internal/machine"
	"github.com/node-herald/node-herald/pkg/controller/internal/report"
	"github.com/node-herald/node-herald/pkg/controller/internal/rollout"
	"github.com/node-herald/node-herald/pkg/controller/internal/upgrade"
	"github.com/node-herald/node-herald/pkg/controller/internal/view"
	"github.com/node-herald/node-herald/pkg/internal/drain"
	"github.com/node-herald/node-herald/pkg/internal/endpoint"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/step"
)

const (
	containerName            = "controller"
	maxLogBytes              = 64 << 10
	managementClusterTimeout = 10 * time.Second
)

// addUpgrades sets up the reconcilers that carry plans and requests out.
func (w *wiring) addUpgrades(ctx context.Context) error {
	cache, err := w.startInformers(ctx)
	if err != nil {
		return err
	}
	machines, err := w.machineGuard()
	if err != nil {
		return err
	}
	image, err := w.rebootImage(ctx)
	if err != nil {
		return err
	}
	cached, live := w.manager.GetClient(), w.manager.GetAPIReader()
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	events := report.NewEvents(cached, name+"-"+host)
	reporter := report.New(events)
	gates := &gate.Keeper{Live: live, Clock: w.Clock, Namespace: w.Namespace}
	w.view = view.New(cache, cached, live, reporter)
	return errors.Join(
		w.manager.Add(events),
		w.metrics.Register(reporter),
		w.metrics.Register(report.Stranded{Nodes: w.view.Nodes, Plans: func() []*plan.Plan { return w.view.Intent(w.Clock.Now()).Plans }}),
		w.tellView(ctx),
		w.watchForPlans(&rollout.Reconciler{
			Client: cached, View: w.view, Clock: w.Clock, Report: reporter, Secrets: endpoint.Secrets{Reader: live, Namespace: w.Namespace},
		}),
		w.watchForRequestsAndFreezes(&rollout.RequestsAndFreezes{Client: cached, View: w.view, Clock: w.Clock, Report: reporter}),
		w.watchForRepairs(reporter),
		w.watchForAdmission(&admission.Reconciler{
			View: w.view, Clock: w.Clock, Gates: gates,
			ServerVersion: func(ctx context.Context) (string, error) { return serverVersion(ctx, w.core.RESTClient()) },
		}),
		w.watchForUpgrades(&upgrade.Reconciler{
			View: w.view, Client: cached, Live: live, Clock: w.Clock, Gates: gates, Machines: machines, OwnPod: w.PodName,
			Drain: drain.NewAPI(w.core.RESTClient()), Pods: step.Builder{Namespace: w.Namespace, Image: image},
			Logs: func(ctx context.Context, pod *corev1.Pod) (string, error) {
				options := &corev1.PodLogOptions{TailLines: new(int64(step.LogLines)), LimitBytes: new(int64(maxLogBytes))}
				log, err := w.core.Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
				return string(log), err
			},
		}),
	)
}

// rebootImage defaults to the controller's own, so that whatever rewrites the Deployment's image rewrites both.
func (w *wiring) rebootImage(ctx context.Context) (string, error) {
	if w.Image != "" {
		return w.Image, nil
	}
	var pod corev1.Pod
	if err := w.manager.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: w.PodName}, &pod); err != nil {
		return "", fmt.Errorf("cannot read the controller's own image (%w): give --image", err)
	}
	// An injected sidecar may come first.
	own := slices.IndexFunc(pod.Spec.Containers, func(container corev1.Container) bool { return container.Name == containerName })
	return pod.Spec.Containers[max(0, own)].Image, nil
}

func (w *wiring) machineGuard() (*machine.Guard, error) {
	if w.ManagementKubeconfig == "" {
		return nil, nil
	}
	config, err := loadKubeconfig(w.ManagementKubeconfig)
	if err != nil {
		return nil, fmt.Errorf("cannot use the management cluster's credentials (%w): correct --management-kubeconfig", err)
	}
	config.Timeout = managementClusterTimeout
	config.Wrap(w.fence.Transport)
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
