package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/remediation"
	"github.com/node-herald/node-herald/pkg/controller/internal/run"
	"github.com/node-herald/node-herald/pkg/controller/internal/taint"
	"github.com/node-herald/node-herald/pkg/internal/cordon"
	"github.com/node-herald/node-herald/pkg/internal/drain"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/step"
)

func (p *pass) do(ctx context.Context, effect run.Effect) (err error) {
	o := &p.seen
	switch effect := effect.(type) {
	case run.Read:
		return p.read(ctx, effect.Fact)
	case run.ReadWorkloads:
		return p.readWorkloads(ctx, effect.Refs)
	case run.EditPods:
		o.EditError = nil
		for _, edit := range effect.Edits {
			// A pod that has changed is looked at again in a moment.
			if err := edit.Apply(ctx, p.Client); !apierrors.IsConflict(err) {
				o.EditError = cmp.Or(o.EditError, err)
			}
		}
		p.learn(run.PodsEdited, 0)
	case run.PatchNode:
		return p.patchNode(ctx, effect.Wanted)
	case run.UpdateMetadata:
		updated, err := p.View.UpdateMetadata(ctx, effect.Wanted)
		if err == nil && updated.DeletionTimestamp != nil && len(updated.Finalizers) == 0 {
			return errOver
		}
		return p.wrote(ctx, updated, err)
	case run.DeleteUpgrade:
		err = p.Client.Delete(ctx, o.Upgrade, client.Preconditions{UID: &o.Upgrade.UID, ResourceVersion: &o.Upgrade.ResourceVersion})
		return p.wrote(ctx, nil, cmp.Or(err, errOver))
	case run.CreatePod:
		if o.CreateError = p.Client.Create(ctx, effect.Pod); o.CreateError == nil {
			o.Pods = append(o.Pods, effect.Pod)
		} else {
			// The pod may exist all the same.
			o.Known &^= run.StepPods
		}
		p.learn(run.Created, run.Log)
	case run.DeletePods:
		return p.deletePods(ctx, effect.Pods)
	case run.Evict:
		outcomes := drain.Remove(ctx, p.Drain, effect.Requests)
		p.learn(run.Evicted, 0)
		o.Evictions = outcomes
	case run.PatchConditions:
		return p.patchConditions(ctx, effect.Wanted)
	case run.DeleteNode:
		err = p.Client.Delete(ctx, p.node, client.Preconditions{UID: &p.node.UID, ResourceVersion: &p.node.ResourceVersion})
		if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return p.read(ctx, run.LiveNode)
		}
	case run.CreateRemediation:
		o.CreateError = remediation.Create(ctx, p.Live, p.Client, effect.Template, o.CurrentRemediation(), o.Upgrade)
		p.learn(run.Created, run.Remediation|run.RemediationsDeleted)
	case run.TimeOutRemediation:
		err = remediation.TimeOut(ctx, p.Client, o.CurrentRemediation(), o.Now)
		p.learn(0, run.Remediation)
	case run.DeleteRemediations:
		if err = remediation.DeleteAll(ctx, p.Live, p.Client, o.Upgrade); err == nil {
			p.learn(run.RemediationsDeleted, 0)
		}
	case run.ProtectMachine:
		if effect.Protect {
			o.ProtectError = p.Machines.Protect(ctx, *o.Upgrade.Status.Machine, o.Node, o.Holder())
			p.learn(run.Protected, run.Unprotected)
		} else if err = p.Machines.Unprotect(ctx, *o.Upgrade.Status.Machine, o.Holder()); err == nil {
			p.learn(run.Unprotected, run.Protected)
		}
	}
	return err
}

func (p *pass) store(ctx context.Context, state *run.State) (err error) {
	before := p.seen.Upgrade
	// With goNow, a node that stands aside would take the slot straight back.
	hurried := before.Spec.GoNow && fleet.StoodAside(&before.Status, state)
	if hurried || run.NeedsLabel(state) && !metav1.HasLabel(before.ObjectMeta, v1alpha1.LabelAdmitted) {
		wanted := before.DeepCopy()
		wanted.Spec.GoNow = wanted.Spec.GoNow && !hurried
		metav1.SetMetaDataLabel(&wanted.ObjectMeta, v1alpha1.LabelAdmitted, "true")
		if wanted, err = p.View.UpdateMetadata(ctx, wanted); err != nil {
			return p.wrote(ctx, nil, err)
		}
		// The reply has the whole history, which the state need not.
		wanted.Status, before = before.Status, wanted
	}
	updated, err := p.View.WriteStatus(ctx, before, state)
	return p.wrote(ctx, updated, err)
}

// wrote follows a write to the NodeUpgrade. One that has lost a race is decided again.
func (p *pass) wrote(ctx context.Context, updated *v1alpha1.NodeUpgrade, err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return errOver
	case apierrors.IsConflict(err):
		p.know(0, p.seen.Known, p.seen.Now)
		return p.read(ctx, run.LiveUpgrade)
	case err == nil:
		p.seen.Upgrade = updated
		p.learn(run.LiveUpgrade, run.Busy|run.Failures|run.Rival|run.Budget|run.Gates|run.PodsDeleted|run.Remediation)
	}
	return err
}

func (p *pass) patchNode(ctx context.Context, wanted *corev1.Node) error {
	if wanted.Spec.Unschedulable != p.node.Spec.Unschedulable {
		// That spares the label a patch of its own, which would race with our next one.
		taint.LabelUnschedulable(wanted)
	}
	patch, err := cordon.Patch(p.node, wanted)
	if err != nil {
		return err
	}
	// The reply is decoded into an empty Node, or keys that the patch removed could linger.
	patched := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: wanted.Name}}
	switch err := p.Client.Patch(ctx, patched, client.RawPatch(types.MergePatchType, patch)); {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return p.read(ctx, run.LiveNode)
	case err != nil:
		return fmt.Errorf("marking node %s: %w", wanted.Name, err)
	}
	p.node = patched
	p.View.SawNode(patched.Name, patched)
	p.learn(run.LiveNode, run.NodePods|run.StayingVolumes|run.Evicted|run.PodsEdited|run.Workloads|run.Nodes)
	return nil
}

// patchConditions needs the whole Node, from the API server.
func (p *pass) patchConditions(ctx context.Context, wanted *corev1.Node) error {
	err := p.Client.Status().Patch(ctx, wanted, client.StrategicMergeFrom(p.node, client.MergeFromWithOptimisticLock{}))
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("writing a condition of node %s: %w", wanted.Name, err)
	}
	return p.read(ctx, run.LiveNode)
}

func (p *pass) deletePods(ctx context.Context, pods []*corev1.Pod) error {
	for _, pod := range pods {
		options := &client.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		if boot, reboots := step.BootEndedBy(pod); p.seen.Node == nil {
			options.GracePeriodSeconds = new(int64(0))
		} else if !reboots || boot == p.seen.Node.Status.NodeInfo.BootID {
			// One that has started or failed since it was read must first be seen to have. That of a past boot no longer matters.
			options.Preconditions.ResourceVersion = &pod.ResourceVersion
		}
		if err := p.Client.Delete(ctx, pod, options); apierrors.IsConflict(err) {
			return p.read(ctx, run.StepPods)
		} else if client.IgnoreNotFound(err) != nil {
			return err
		}
		stopping := *pod
		stopping.DeletionTimestamp = new(metav1.NewTime(p.seen.Now.Add(corev1.DefaultTerminationGracePeriodSeconds * time.Second)))
		p.seen.Pods[slices.Index(p.seen.Pods, pod)] = &stopping
	}
	p.learn(run.PodsDeleted, run.StepPods)
	return nil
}
