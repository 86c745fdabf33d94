// Package gate checks the gates that need a request: blocking pods and alerts. One that cannot be read is shut.
package gate

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

// Interval is how often a shut gate is read again.
const Interval = 10 * time.Second

// Keeper reads gates.
type Keeper struct {
	Live      client.Reader
	Clock     clock.PassiveClock
	Namespace string

	mutex    sync.Mutex
	readings map[types.UID]reading
}

type reading struct {
	generation int64
	expires    time.Time
	// all holds back every node, and byNode single ones.
	all    fleet.Wait
	byNode map[string]fleet.Wait
}

func (r reading) wait(nodeName string) fleet.Wait {
	if r.all.Blocks() {
		return r.all
	}
	return r.byNode[nodeName]
}

// Recent answers from a reading that is at most Interval old, and serves all of the plan's nodes.
func (k *Keeper) Recent(ctx context.Context, p *plan.Plan, nodeName string) fleet.Wait {
	if p.Spec.Gates.Alerts == nil && len(p.Spec.Gates.BlockingPods) == 0 {
		return fleet.Wait{}
	}
	now := k.Clock.Now()
	k.mutex.Lock()
	for uid, old := range k.readings {
		if !now.Before(old.expires) {
			delete(k.readings, uid)
		}
	}
	latest, known := k.readings[p.UID]
	k.mutex.Unlock()
	if known && latest.generation == p.Generation {
		return latest.wait(nodeName)
	}

	latest = k.read(ctx, p)
	latest.generation, latest.expires = p.Generation, now.Add(Interval)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.readings == nil {
		k.readings = map[types.UID]reading{}
	}
	k.readings[p.UID] = latest
	return latest.wait(nodeName)
}

// Now reads the gates afresh, for a node that is about to be cordoned.
func (k *Keeper) Now(ctx context.Context, p *plan.Plan, nodeName string) fleet.Wait {
	wait := k.read(ctx, p, client.MatchingFields{"spec.nodeName": nodeName}).wait(nodeName)
	if wait.Blocks() {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		delete(k.readings, p.UID)
	}
	return wait
}

func (k *Keeper) read(ctx context.Context, p *plan.Plan, scope ...client.ListOption) reading {
	if p.Spec.Gates.Alerts != nil {
		if wait := k.alerts(ctx, p); wait.Blocks() {
			return reading{all: wait}
		}
	}
	byNode := map[string]fleet.Wait{}
	for i, selector := range p.BlockingSelectors {
		var pods corev1.PodList
		options := []client.ListOption{client.MatchingLabelsSelector{Selector: selector}, client.InNamespace(p.Spec.Gates.BlockingPods[i].Namespace)}
		if err := k.Live.List(ctx, &pods, append(options, scope...)...); err != nil {
			return reading{all: fleet.Waitf(v1alpha1.ReasonGateUnreadable, "The pods of gates.blockingPods cannot be listed: %v.", err)}
		}
		for _, pod := range pods.Items {
			if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && !byNode[pod.Spec.NodeName].Blocks() {
				byNode[pod.Spec.NodeName] = fleet.Waitf(v1alpha1.ReasonBlockingPod, "Pod %s/%s matches gates.blockingPods, and has to finish or move first.", pod.Namespace, pod.Name)
			}
		}
	}
	return reading{byNode: byNode}
}
