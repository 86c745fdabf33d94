package steer

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/cli/internal/cluster"
	"github.com/node-herald/node-herald/pkg/cli/internal/output"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
)

// A hold on one record binds every plan, so the messages here are of the node, and the same for each of its records.

func isHeld(upgrade *v1alpha1.NodeUpgrade) bool { return upgrade.Spec.Hold }

// keepsHold reports whether a hold on the record would last.
func keepsHold(upgrade *v1alpha1.NodeUpgrade) bool {
	return Holdable(upgrade) && upgrade.DeletionTimestamp == nil
}

// stopsRepairs reports whether a hold on the record would count for a repair.
func stopsRepairs(upgrade *v1alpha1.NodeUpgrade) bool {
	return keepsHold(upgrade) || upgrade.Spec.PlanName == v1alpha1.RepairsPlanName
}

// SelectHolds is Select for hold. A node that only a RepairPolicy selects has no record until it is sick, so one is made up for it.
func SelectHolds(ctx context.Context, c *cluster.Cluster, nodeNames []string, planName string) (s Selection, err error) {
	if s.Rollouts, err = c.Rollouts(ctx); err != nil {
		return s, err
	}
	policies, err := cluster.ReadRepairPolicies(ctx, c)
	if err != nil {
		return s, err
	}
	for _, name := range nodeNames {
		if planName != "" || len(policies.Policies) == 0 || slices.ContainsFunc(s.UpgradesOf(name), stopsRepairs) {
			continue
		}
		// Whatever is wrong with the name, choose says so.
		if node, err := c.Node(ctx, name); err == nil && len(policies.PoliciesOf(node)) > 0 {
			s.Upgrades = append(s.Upgrades, *fleet.NewUpgrade(&job.Owner{Name: v1alpha1.RepairsPlanName}, name))
		}
	}
	return s.choose(ctx, c, nodeNames, planName, Holdable)
}

// SelectReleases is Select for release.
func SelectReleases(ctx context.Context, c *cluster.Cluster, nodeNames []string, planName string) (Selection, error) {
	return Select(ctx, c, nodeNames, planName, Any)
}

// Hold keeps every plan and repair off the node.
func (s Selection) Hold(ctx context.Context, c client.Client, upgrade *v1alpha1.NodeUpgrade) (Change, error) {
	records := s.UpgradesOf(upgrade.Spec.NodeName)
	change := changeOf(upgrade, !upgrade.Spec.Hold, "Node %s was on hold already.")
	if !slices.ContainsFunc(records, isHeld) {
		change = changeOf(upgrade, true, "Node %s is on hold: no plan starts anything on it, nor does a repair.")
		for _, record := range records {
			change.Message += holdInterrupts(record)
		}
		lasts := func(other *v1alpha1.NodeUpgrade) bool {
			return other.Spec.NodeName == upgrade.Spec.NodeName && keepsHold(other)
		}
		if !slices.ContainsFunc(s.Records, lasts) {
			change.Message += fmt.Sprintf(" But NodeUpgrade %s is being deleted, and the hold goes with it: hold the node again then.", upgrade.Name)
		}
	}
	if !change.Changed {
		return change, nil
	}
	if upgrade.ResourceVersion == "" {
		held := upgrade.DeepCopy()
		held.Spec.Hold = true
		if err := c.Create(ctx, held); !apierrors.IsAlreadyExists(err) {
			return change, err
		}
	}
	return change, edit(ctx, c, upgrade, func(stored *v1alpha1.NodeUpgrade) { stored.Spec.Hold = true })
}

func holdInterrupts(upgrade *v1alpha1.NodeUpgrade) string {
	switch status := &upgrade.Status; {
	case !Holdable(upgrade) || status.Phase == v1alpha1.PhaseOutOfService:
	case status.Phase == v1alpha1.PhaseDraining:
		return " Its drain ends, and it returns to service."
	case status.Phase == v1alpha1.PhaseApplying && fleet.Working(status) && status.Attempt.Repair != nil &&
		status.Attempt.Repair.Action == v1alpha1.RepairReplace:
		return " Its replacement is called off, unless its removal has begun."
	case fleet.Working(status) && status.Claim != nil && status.Claim.Disrupted:
		return fmt.Sprintf(" It is %s, which is too late to stop, so it finishes that first.", status.Phase)
	}
	return ""
}

// Release lifts a hold, and names those of the node's that the selection leaves.
func (s Selection) Release(ctx context.Context, c client.Client, upgrade *v1alpha1.NodeUpgrade) (Change, error) {
	held := slices.DeleteFunc(s.UpgradesOf(upgrade.Spec.NodeName), func(record *v1alpha1.NodeUpgrade) bool { return !isHeld(record) })
	var staying []string
	for _, record := range held {
		if !slices.Contains(s.Records, record) {
			staying = append(staying, record.Name)
		}
	}
	change := changeOf(upgrade, upgrade.Spec.Hold, "Node %s is no longer on hold.")
	switch {
	case len(held) == 0:
		change = changeOf(upgrade, false, "Node %s was not on hold.")
	case len(staying) > 0:
		change.Message = fmt.Sprintf("Node %s is still on hold through NodeUpgrade %s, which keeps every plan off it. "+
			"Release it without --plan.", upgrade.Spec.NodeName, output.List(staying, "and"))
	}
	if !change.Changed {
		return change, nil
	}
	return change, edit(ctx, c, upgrade, func(stored *v1alpha1.NodeUpgrade) { stored.Spec.Hold = false })
}
