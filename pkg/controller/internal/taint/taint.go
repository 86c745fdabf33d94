// Package taint keeps a Node's taints in step with its conditions, since a node cannot taint itself.
package taint

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/internal/cordon"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// shutdownTaint is the cloud controller's word that the machine is off.
const shutdownTaint = "node.cloudprovider.kubernetes.io/shutdown"

// conflictDelay follows a lost race. No event need come: the winner may have been a kubelet's heartbeat.
const conflictDelay = 50 * time.Millisecond

// Policy says which taints are set. The others are removed.
type Policy struct {
	Notices      bool
	OutOfService bool
}

// Apply gives the Node the taints that it should have, and the label that goes with them.
func (p Policy) Apply(node *corev1.Node) {
	LabelUnschedulable(node)
	ensure(node, notice.TaintTerminating, corev1.TaintEffectNoSchedule, p.Notices && nodestate.Terminating(node))
	ensure(node, notice.TaintRebalanceRecommended, corev1.TaintEffectPreferNoSchedule, p.Notices &&
		holds(node, notice.ConditionRebalanceRecommended))

	// Ours is taken off first, so that it is known for ours even if its record was wiped.
	wanted := p.OutOfService && wentOffAsAnnounced(node)
	if !wanted || !cordon.OutOfServiceTaint.HeldBy(node, notice.HolderController) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, cordon.IsOurOutOfServiceTaint)
	}
	if wanted {
		cordon.Hold(node, notice.HolderController, cordon.OutOfServiceTaint)
	} else {
		cordon.Lift(node, notice.HolderController, cordon.OutOfServiceTaint)
	}
}

// Concerns reports whether a Reconciler has anything to do or to say about the Node.
func (p Policy) Concerns(node *corev1.Node) bool {
	_, patch, err := p.patch(node)
	return patch != nil || err != nil || p.hasNoEffectOn(node)
}

func (p Policy) patch(node *corev1.Node) (wanted *corev1.Node, patch []byte, err error) {
	wanted = node.DeepCopy()
	p.Apply(wanted)
	patch, err = cordon.Patch(node, wanted)
	return wanted, patch, err
}

func (p Policy) hasNoEffectOn(node *corev1.Node) bool {
	return p.OutOfService && strings.HasPrefix(node.Spec.ProviderID, "gce://")
}

// wentOffAsAnnounced needs a silent kubelet too. The cloud controller lifts its taint only
// once the node is Ready again, and ours could keep out the very pods that make it so.
func wentOffAsAnnounced(node *corev1.Node) bool {
	return (nodestate.Terminating(node) || holds(node, notice.ConditionMaintenanceScheduled)) &&
		slices.ContainsFunc(node.Spec.Taints, hasKey(shutdownTaint)) &&
		nodestate.Condition(node, corev1.NodeReady).Status == corev1.ConditionUnknown
}

func holds(node *corev1.Node, kind corev1.NodeConditionType) bool {
	return nodestate.Condition(node, kind).Status == corev1.ConditionTrue
}

func ensure(node *corev1.Node, key string, effect corev1.TaintEffect, wanted bool) {
	switch ours := (corev1.Taint{Key: key, Effect: effect}); {
	case !wanted:
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, hasKey(key))
	case !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&ours) }):
		node.Spec.Taints = append(node.Spec.Taints, ours)
	}
}

func hasKey(key string) func(corev1.Taint) bool {
	return func(taint corev1.Taint) bool { return taint.Key == key }
}

// Reconciler applies a Policy to one Node at a time.
type Reconciler struct {
	Client client.Client
	Policy Policy

	warnOfGCP sync.Once
}

// Reconcile may go by the cache, because the API server refuses a patch that was made from a stale Node.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	node := &corev1.Node{}
	if err := r.Client.Get(ctx, request.NamespacedName, node); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if r.Policy.hasNoEffectOn(node) {
		r.warnOfGCP.Do(func() {
			log.FromContext(ctx).Info(
				"--out-of-service-taint does nothing on GCP, whose cloud controller never says that a machine is off; use the agent's --drain")
		})
	}
	wanted, patch, err := r.Policy.patch(node)
	if patch == nil {
		return reconcile.Result{}, err
	}
	switch err := r.Client.Patch(ctx, node, client.RawPatch(types.MergePatchType, patch)); {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: conflictDelay}, nil
	case err != nil:
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	taints := make([]string, len(wanted.Spec.Taints))
	for i, taint := range wanted.Spec.Taints {
		taints[i] = taint.ToString()
	}
	log.FromContext(ctx).Info("The node's taints and label follow its state", "node", request.Name, "taints", taints,
		"unschedulable", wanted.Labels[unschedulableLabel] != "")
	return reconcile.Result{}, nil
}
