// Package view is what the leader knows of the cluster: its cache, and over that what it has written or read since.
// Every write of a NodeUpgrade's status goes through it, so it misses no claim and no failure of this leader's.
package view

import (
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/nodecache"
	"github.com/node-herald/node-herald/pkg/controller/internal/report"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
)

// Cache is the informers' stores.
type Cache struct {
	Nodes    Store[*corev1.Node]
	Upgrades Store[*v1alpha1.NodeUpgrade]
	// OfNode lists a node's NodeUpgrades, Busy those for which fleet.IsBusy holds, and StepPods the pods of one.
	OfNode   func(nodeName string) []*v1alpha1.NodeUpgrade
	Busy     func() []*v1alpha1.NodeUpgrade
	StepPods func(upgradeName string) []*corev1.Pod
	Plans    func() []*v1alpha1.UpgradePlan
	Freezes  func() []*v1alpha1.ChangeFreeze
	Requests func() []*v1alpha1.MaintenanceRequest
	Policies func() []*v1alpha1.RepairPolicy
	// Conditions are those that Nodes keep.
	Conditions *nodecache.Conditions
	// MaxRequests is how many nodes may be out for requests at once.
	MaxRequests *intstr.IntOrString
}

// View is safe for concurrent use. Its objects must not be changed.
type View struct {
	cache  Cache
	writer client.Client
	live   client.Reader
	report *report.Reporter

	mutex    sync.Mutex
	nodes    overlay[*corev1.Node]
	upgrades overlay[*v1alpha1.NodeUpgrade]
	// doubtful has, by name, the version of a NodeUpgrade on top of which a claim or a failure may have been written, or may yet land.
	doubtful map[string]string
	// changedNodes and changedUpgrades are those that the Fleet has yet to take in. They are nil until there is one.
	changedNodes, changedUpgrades sets.Set[string]
	intents                       intents

	granting   atomic.Pointer[string]
	catchingUp sync.Mutex
	caughtUp   atomic.Bool
	sawFreezes atomic.Bool

	surveys surveys

	looking sync.Mutex
	look    Look
}

// New returns a View that writes with writer, and asks live for what no cache may answer.
func New(cache Cache, writer client.Client, live client.Reader, reporter *report.Reporter) *View {
	return &View{
		cache: cache, writer: writer, live: live, report: reporter, doubtful: map[string]string{},
		nodes:    overlay[*corev1.Node]{cache.Nodes, map[string]entry[*corev1.Node]{}},
		upgrades: overlay[*v1alpha1.NodeUpgrade]{cache.Upgrades, map[string]entry[*v1alpha1.NodeUpgrade]{}},
	}
}

func locked[T any](v *View, get func() T) T {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return get()
}

// Node returns nil if there is none.
func (v *View) Node(name string) *corev1.Node {
	return locked(v, func() *corev1.Node { return v.nodes.get(name) })
}

// Upgrade returns nil if there is none. Of the history it has only the last run.
func (v *View) Upgrade(name string) *v1alpha1.NodeUpgrade {
	return locked(v, func() *v1alpha1.NodeUpgrade { return v.upgrades.get(name) })
}

// Nodes lists them all.
func (v *View) Nodes() []*corev1.Node {
	return locked(v, func() []*corev1.Node { return v.nodes.over(v.cache.Nodes.List(), always) })
}

func always[T any](T) bool { return true }

// Busy lists the NodeUpgrades that bear on other nodes.
func (v *View) Busy() []*v1alpha1.NodeUpgrade {
	isBusy := func(upgrade *v1alpha1.NodeUpgrade) bool { return fleet.IsBusy(&upgrade.Status) }
	return locked(v, func() []*v1alpha1.NodeUpgrade { return v.upgrades.over(v.cache.Busy(), isBusy) })
}

// Siblings lists the other NodeUpgrades of the same node, by name.
func (v *View) Siblings(upgrade *v1alpha1.NodeUpgrade) (siblings []*v1alpha1.NodeUpgrade) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for _, cached := range sorted(v.cache.OfNode(upgrade.Spec.NodeName)) {
		if other := v.upgrades.get(cached.Name); other != nil && other.Name != upgrade.Name {
			siblings = append(siblings, other)
		}
	}
	return siblings
}

// StepPods lists a NodeUpgrade's pods, from the cache alone.
func (v *View) StepPods(upgradeName string) []*corev1.Pod { return v.cache.StepPods(upgradeName) }

// Requests lists them all, from the cache alone.
func (v *View) Requests() []*v1alpha1.MaintenanceRequest { return v.cache.Requests() }

// SawNode takes the API server's reply.
func (v *View) SawNode(name string, node *corev1.Node) {
	node = v.cache.Conditions.Stripped(node, v.cache.Nodes.Get(name))
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.nodes.saw(name, node)
	note(v.changedNodes, name)
}

func (v *View) missedNode(name string, before *corev1.Node) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.nodes.missed(name, before)
	note(v.changedNodes, name)
}

func (v *View) sawUpgrade(name string, upgrade *v1alpha1.NodeUpgrade) {
	upgrade = Compact(upgrade)
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.upgrades.saw(name, upgrade)
	note(v.changedUpgrades, name)
}

func (v *View) missedUpgrade(name string, before *v1alpha1.NodeUpgrade) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.upgrades.missed(name, before)
	note(v.changedUpgrades, name)
}

func note(changed sets.Set[string], name string) {
	if changed != nil {
		changed.Insert(name)
	}
}
