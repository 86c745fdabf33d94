package upgrade

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/machine"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
)

// objection says what, of the things that need no request, forbids a cordon now.
func (p *pass) objection() fleet.Wait {
	var offline, invalid, window fleet.Wait
	if !nodestate.Ready(p.node) {
		offline = fleet.NodeNotReady
	}
	if len(p.plan.Faults) > 0 {
		invalid = fleet.Waitf(v1alpha1.ReasonInvalidPlan, "The plan is invalid: see its status.")
	}
	if !p.stored.Spec.GoNow {
		window = fleet.Window(p.plan, p.now)
	}
	return cmp.Or(invalid, fleet.Stopped(p.plan, p.stored.Spec), offline, window)
}

// cordon checks everything once more, since any time may have passed since admission.
func (p *pass) cordon(ctx context.Context) error {
	wait := p.objection()
	if !wait.Blocks() && p.hangsOnCondition() && nodestate.UpgradePending(p.node) != corev1.ConditionTrue {
		wait = fleet.Wait{Reason: v1alpha1.ReasonDue, Message: "UpgradePending has changed, and is read again."}
	}
	if !wait.Blocks() && !p.status.Claim.KeptOut {
		wait = p.Gates.Now(ctx, p.plan, p.node.Name)
	}
	if !wait.Blocks() {
		var err error
		if wait, err = p.otherControlPlaneDown(ctx); err != nil {
			return err
		}
	}
	if wait.Blocks() {
		p.requeue(wait)
		return nil
	}
	if protected, err := p.protectMachine(ctx); !protected {
		return err
	}
	p.status.Claim.CordonedAt, p.status.Attempt.BootID = fleet.Micro(p.now), p.bootID()
	return p.patchNode(ctx, p.wantedNode())
}

func (p *pass) otherControlPlaneDown(ctx context.Context) (fleet.Wait, error) {
	if !nodestate.ControlPlane(p.node) {
		return fleet.Wait{}, nil
	}
	for _, label := range nodestate.ControlPlaneLabels {
		var nodes corev1.NodeList
		if err := p.Live.List(ctx, &nodes, client.HasLabels{label}); err != nil {
			return fleet.Wait{}, err
		}
		for i := range nodes.Items {
			if nodes.Items[i].Name != p.node.Name && !nodestate.Ready(&nodes.Items[i]) {
				return fleet.ControlPlaneDown(nodes.Items[i].Name), nil
			}
		}
	}
	return fleet.Wait{}, nil
}

// protectMachine reports whether no health check will replace the node while it is down.
func (p *pass) protectMachine(ctx context.Context) (bool, error) {
	reference, managed := machine.ReferenceOf(p.node)
	if p.Machines == nil || !managed {
		return true, nil
	}
	if p.status.Machine == nil {
		p.status.Machine = &reference
		return false, nil
	}
	if err := p.Machines.Protect(ctx, *p.status.Machine, p.node, p.holder()); err != nil {
		return false, p.standAside(ctx, fleet.Waitf(v1alpha1.ReasonMachineUnprotected, "The node's Machine cannot be kept from remediation: %v.", err))
	}
	return true, nil
}

// unprotectMachine comes after release, so that a management cluster that is down strands no node.
func (p *pass) unprotectMachine(ctx context.Context) error {
	if p.status.Machine == nil || p.atWork() {
		return nil
	}
	if p.Machines != nil {
		if err := p.Machines.Unprotect(ctx, *p.status.Machine, p.holder()); err != nil {
			return err
		}
	}
	p.status.Machine = nil
	return nil
}
