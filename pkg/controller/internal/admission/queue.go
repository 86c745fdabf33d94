package admission

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/release"
)

// candidate is a node that wants to prepare, or wants a slot.
type candidate struct {
	plan.Place
	node *corev1.Node
	spec v1alpha1.NodeUpgradeSpec
	// upgrade is nil for a node that is due and not yet recorded as such. It keeps
	// its place, so that the order does not depend on whose record is written first.
	upgrade  *v1alpha1.NodeUpgrade
	prepares bool
}

func queueOf(r *fleet.Rollout) []candidate {
	var queue []candidate
	hops := map[string]release.Version{}
	for _, m := range r.Members {
		if m.State != fleet.Waiting || m.Node == nil || !r.Plan.Selects(m.Node) {
			continue
		}
		c := candidate{node: m.Node, Place: plan.Place{Node: m.Name, ControlPlane: nodestate.ControlPlane(m.Node)}}
		if m.Upgrade != nil {
			c.spec, c.GoNow = m.Upgrade.Spec, m.Upgrade.Spec.GoNow
		}
		switch {
		case m.Upgrade != nil && current(m.Upgrade, r.Plan, m.Node):
			attempt := m.Upgrade.Status.Attempt
			if _, parsed := hops[attempt.Version]; !parsed {
				hops[attempt.Version] = release.Find(attempt.Version)
			}
			c.upgrade, c.Hop, c.Since = m.Upgrade, hops[attempt.Version], attempt.WaitingSince.Time
			c.prepares = m.Upgrade.Status.Phase == v1alpha1.PhasePending
		case m.Need.Due():
			c.Hop, c.Since = m.Need.Hop(), m.Need.Since
			c.prepares = r.Plan.Step(m.Need.Trigger, v1alpha1.StepPrepare) != nil
		default:
			continue
		}
		queue = append(queue, c)
	}
	slices.SortFunc(queue, func(a, b candidate) int { return a.Compare(b.Place) })
	if r.Plan.Spec.Pacing.OneZoneAtATime {
		zone := lastZone(r)
		elsewhere := func(c candidate) int {
			if c.GoNow || zoneOf(c.node) == zone {
				return 0
			}
			return 1
		}
		slices.SortStableFunc(queue, func(a, b candidate) int { return elsewhere(a) - elsewhere(b) })
	}
	return queue
}

// current reports whether the record is of an attempt that waits, for this revision and this very node.
func current(upgrade *v1alpha1.NodeUpgrade, p *plan.Plan, node *corev1.Node) bool {
	status := &upgrade.Status
	return fleet.InLine(status) && status.Attempt.Revision == p.Digest && status.NodeUID == node.UID
}

// lastZone returns the zone of the node that returned last, so that a zone is finished before the next is begun.
func lastZone(r *fleet.Rollout) string {
	var zone string
	var latest time.Time
	for _, m := range r.Members {
		if m.Upgrade != nil && m.Node != nil && m.Upgrade.Status.ReturnedAt != nil && m.Upgrade.Status.ReturnedAt.After(latest) {
			zone, latest = zoneOf(m.Node), m.Upgrade.Status.ReturnedAt.Time
		}
	}
	return zone
}

func (c candidate) claim() *v1alpha1.Claim {
	if c.upgrade == nil {
		return nil
	}
	return c.upgrade.Status.Claim
}

func (c candidate) keptOut() bool { return c.claim() != nil && c.claim().KeptOut }

// standsAsideUntil returns the zero time for a node that does not.
func (c candidate) standsAsideUntil() time.Time {
	if c.upgrade == nil || c.GoNow || c.upgrade.Status.Attempt.NotBefore == nil {
		return time.Time{}
	}
	return c.upgrade.Status.Attempt.NotBefore.Time
}
