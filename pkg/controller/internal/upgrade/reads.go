package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/remediation"
	"github.com/node-herald/node-herald/pkg/controller/internal/run"
	"github.com/node-herald/node-herald/pkg/internal/admit"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/step"
	"github.com/node-herald/node-herald/pkg/internal/workload"
)

const logTimeout = 3 * time.Second

func (p *pass) read(ctx context.Context, fact run.Facts) (err error) {
	o := &p.seen
	o.Now = p.Clock.Now()
	// What a pod's end means depends on the Node, which may have rebooted since it was read.
	var outdated, olderThanPods run.Facts
	if attempt := o.Upgrade.Status.Attempt; attempt == nil || attempt.Step != nil {
		olderThanPods = run.LiveNode | run.Log
	}
	// A repair's first eviction rests on a fault, which may have cleared since the cordon.
	if o.Upgrade.Spec.PlanName == v1alpha1.RepairsPlanName {
		olderThanPods |= run.LiveNode | run.LiveOwner
	}
	switch fact {
	case run.NodePods:
		o.ListedAt = o.Now
		if o.NodePods, o.NodePodsError = p.Drain.Pods(ctx, o.Node.Name); o.NodePodsError == nil {
			o.Pods, fact, outdated = p.stepPodsAmong(o.NodePods), fact|run.StepPods, olderThanPods
		}
	case run.StepPods:
		var list corev1.PodList
		if err = p.Live.List(ctx, &list, client.InNamespace(p.Pods.Namespace), client.MatchingLabels(step.Selector(o.Upgrade.Name))); err == nil {
			o.Pods, outdated = fleet.Pointers(list.Items), olderThanPods
		}
	case run.StayingVolumes:
		o.StayingVolumes, err = attachedNames(ctx, p.Live, o.NodePods)
	case run.Nodes:
		o.Nodes = p.View.Nodes()
	case run.Busy:
		o.Busy, o.BusyNodes = p.View.Busy(), map[string]*corev1.Node{}
		for _, upgrade := range o.Busy {
			if upgrade.Status.Phase == v1alpha1.PhaseFailed {
				o.BusyNodes[upgrade.Spec.NodeName] = p.View.Node(upgrade.Spec.NodeName)
			}
		}
	case run.Failures:
		err, outdated = p.View.ReadDoubtful(ctx), run.Busy|run.Rival
	case run.Faults:
		err, outdated = p.View.ReadChangedNodes(ctx), run.LiveOwner
	case run.Rival:
		o.Rival = askFleet(p, (*fleet.Fleet).Rival)
	case run.Budget:
		o.Budget = askFleet(p, admit.Overdrawn)
	case run.Gates:
		o.Gates = p.Gates.Now(ctx, o.Owner.Plan, o.Node.Name)
	case run.References:
		o.References, err = p.Gates.Missing(ctx, o.Owner.Plan, o.Upgrade.Status.Attempt)
	case run.StaticPods:
		o.StaticPods = p.Gates.StaticPods(ctx, admit.OtherServers(slices.Values(o.ControlPlane), o.Node))
	case run.Remediation:
		o.Remediation, err = remediation.Read(ctx, p.Live, o.CurrentRemediation(), o.Upgrade)
		if apierrors.IsForbidden(err) && !o.Upgrade.Status.Attempt.Step.Created {
			// Its creation is refused too, which the action then says.
			err = nil
		}
	case run.Log:
		o.Log = p.log(ctx, o.CurrentPod())
	case run.Freezes:
		o.Freezes, err = p.View.ReadFreezes(ctx)
	case run.ControlPlane:
		o.ControlPlane, err = p.controlPlane(ctx)
	case run.LiveUpgrade:
		var live *v1alpha1.NodeUpgrade
		if live, err = p.View.ReadUpgrade(ctx, o.Upgrade.Name); err != nil || live == nil || live.UID != o.Upgrade.UID {
			return cmp.Or(err, errOver)
		}
		// The cache's Node may be older than the one from which a newer status was written.
		if live.ResourceVersion != o.Upgrade.ResourceVersion {
			outdated, p.node = run.LiveNode, p.View.Node(live.Spec.NodeName)
		}
		o.Upgrade = live
	case run.LiveOwner:
		was := p.owner
		p.owner, err = p.View.ReadOwner(ctx, o.Upgrade.Spec.PlanName, p.Clock)
		if was != nil && p.owner != nil && (was.Generation != p.owner.Generation || was.UID != p.owner.UID) {
			outdated = run.Gates | run.References | run.Budget | run.Rival
		}
	case run.LiveNode:
		p.node, err = p.View.ReadNode(ctx, o.Upgrade.Spec.NodeName)
	default:
		return fmt.Errorf("there is no way to read fact %d", fact)
	}
	switch {
	case err != nil:
	case fact&run.Perishable != 0:
		// If a slow one outdated the others, no step would ever start. Next bounds their age.
		p.know(fact, outdated, o.Now)
	default:
		p.learn(fact, outdated)
	}
	return err
}

func (p *pass) readWorkloads(ctx context.Context, refs []workload.Ref) error {
	o := &p.seen
	o.Now = p.Clock.Now()
	found, err := workload.Read(ctx, p.Live, o.Upgrade.Spec.NodeName, refs)
	if err == nil {
		maps.Copy(found, o.Workloads)
		p.learn(run.Workloads, 0)
		o.Workloads = found
	}
	return err
}

func (p *pass) stepPodsAmong(pods []corev1.Pod) []*corev1.Pod {
	ours := labels.SelectorFromValidatedSet(step.Selector(p.seen.Upgrade.Name))
	return slices.DeleteFunc(fleet.Pointers(pods), func(pod *corev1.Pod) bool {
		return pod.Namespace != p.Pods.Namespace || !ours.Matches(labels.Set(pod.Labels))
	})
}

func askFleet[Answer any](p *pass, ask func(*fleet.Fleet, *job.Job, *corev1.Node) Answer) Answer {
	o := &p.seen
	look := p.View.Look(o.Now)
	defer look.Done()
	return ask(look.Fleet, o.Owner.Job(o.Upgrade.Status.Attempt.Trigger, o.Node.Name), o.Node)
}

func (p *pass) controlPlane(ctx context.Context) (nodes []*corev1.Node, err error) {
	for _, label := range nodestate.ControlPlaneLabels {
		var list corev1.NodeList
		if err := p.Live.List(ctx, &list, client.HasLabels{label}); err != nil {
			return nil, err
		}
		nodes = append(nodes, fleet.Pointers(list.Items)...)
	}
	return nodes, nil
}

func (p *pass) log(ctx context.Context, pod *corev1.Pod) string {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	served, err := p.Logs(ctx, pod)
	if err != nil {
		log.FromContext(ctx).V(1).Info("The kubelet did not serve the step's log", "pod", pod.Name, "error", err)
		return ""
	}
	return served
}
