package simulation

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/controller/internal/admission"
	"github.com/node-herald/node-herald/pkg/controller/internal/gate"
	"github.com/node-herald/node-herald/pkg/controller/internal/nodecache"
	"github.com/node-herald/node-herald/pkg/controller/internal/replace"
	"github.com/node-herald/node-herald/pkg/controller/internal/report"
	"github.com/node-herald/node-herald/pkg/controller/internal/rollout"
	"github.com/node-herald/node-herald/pkg/controller/internal/upgrade"
	"github.com/node-herald/node-herald/pkg/controller/internal/view"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/step"
)

const (
	namespace = v1alpha1.DefaultNamespace
	// A key is a reconciler's prefix and an object's name.
	admissionKey                    = "admission/"
	requestsKey                     = "requests/"
	repairsKey                      = "repairs/"
	planPrefix                      = "plan/"
	replacePrefix                   = "replace/"
	upgradePrefix                   = "upgrade/"
	shortestBackoff, longestBackoff = time.Second, 10 * time.Second
	// maxNesting is how many reconciles can be under way at once.
	maxNesting = 3
)

// process is one run of the controller: the real reconcilers, with their cache and queue.
type process struct {
	run         *run
	dead        bool
	startedAt   time.Time
	cache       objects
	view        *view.View
	drain       *drainAPI
	undelivered [kinds][]change
	reconcilers map[string]reconcile.Reconciler
	due         map[string]time.Time
	// failures counts the errors in a row of each key.
	failures map[string]int
	// underWay holds the reconciles that have yet to return. The last is the one that runs.
	underWay []viewpoint
}

// viewpoint says what the reconcile that makes a request could have known. Numbers are versions of the store.
type viewpoint struct {
	key string
	// began is where its live reads start, and cached how far the cache had come by then.
	began, cached int
	// late is set on a write that lands after its caller has given up.
	late bool
}

// startProcess begins with a predecessor's cache, as a standby does, or with a fresh list.
func startProcess(r *run, standbyOf *process) *process {
	p := &process{run: r, startedAt: r.clock.Now(), due: map[string]time.Time{}, failures: map[string]int{}, cache: newObjects()}
	cached, live := connection{process: p, reads: p.cache}, connection{process: p, reads: r.store.objects, live: true}
	reporter, gates := report.New(r.transcript), &gate.Keeper{Live: volumeReader{live}, Clock: r.clock, Namespace: namespace}
	p.view, p.drain = view.New(p.stores(), cached, live, reporter), &drainAPI{process: p}
	from := r.store.objects
	if standbyOf != nil {
		from, p.undelivered = standbyOf.cache, standbyOf.undelivered
	}
	for k := range kinds {
		for _, object := range all[client.Object](from, k) {
			if watched(object) {
				p.receive(change{after: object})
			}
		}
	}
	p.reconcilers = map[string]reconcile.Reconciler{
		planPrefix:  &rollout.Reconciler{Client: cached, View: p.view, Clock: r.clock, Report: reporter},
		requestsKey: &rollout.RequestsAndFreezes{Client: cached, View: p.view, Clock: r.clock, Report: reporter},
		repairsKey: &rollout.Repairs{
			Client: cached, View: p.view, Clock: r.clock, Report: reporter, Lacks: func(context.Context, *plan.Policy) []string { return nil },
			Wake: func(upgradeNames []string) {
				for _, name := range upgradeNames {
					p.wake(upgradePrefix+name, r.clock.Now())
				}
				p.wake(admissionKey, r.clock.Now())
			},
		},
		admissionKey: &admission.Reconciler{
			View: p.view, Clock: r.clock, Gates: gates,
			ServerVersion: func(context.Context) (string, error) { return cmp.Or(r.sabotage.serverVersion, r.serverVersion()), nil },
		},
		upgradePrefix: &upgrade.Reconciler{
			View: p.view, Client: cached, Live: live, Clock: r.clock, Gates: gates,
			Drain: p.drain, Pods: step.Builder{Namespace: namespace, Image: "node-herald"},
			Logs: func(context.Context, *corev1.Pod) (string, error) { return "", nil },
		},
		replacePrefix: &replace.Reconciler{View: p.view, Client: cached, Live: live, Drain: p.drain, Clock: r.clock, Released: p.released},
	}
	return p
}

// watched tells whether the controller's cache has a place for the object, which may be nil.
func watched(object client.Object) bool {
	if pod, isPod := object.(*corev1.Pod); isPod {
		return isStep(pod) || isReleased(pod)
	}
	return object != nil && kindOf(object) < owners
}

func (p *process) released(nodeName string) []*corev1.Pod {
	return p.cache.podsWhere(func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == nodeName && isReleased(pod) && !p.run.sabotage.losesReleased
	})
}

func (p *process) stores() view.Cache {
	r := p.run
	seen := func(u *v1alpha1.NodeUpgrade) *v1alpha1.NodeUpgrade {
		if u == nil || len(p.underWay) == 0 || strings.HasPrefix(p.underWay[len(p.underWay)-1].key, upgradePrefix) {
			return u
		}
		return altered(r, u, r.sabotage.snapshot)
	}
	allUpgrades := func() (list []*v1alpha1.NodeUpgrade) {
		for _, u := range all[*v1alpha1.NodeUpgrade](p.cache, upgrades) {
			list = append(list, seen(u))
		}
		return list
	}
	return view.Cache{
		Nodes: view.Store[*corev1.Node]{Get: p.cache.node, List: func() []*corev1.Node { return all[*corev1.Node](p.cache, nodes) }},
		Upgrades: view.Store[*v1alpha1.NodeUpgrade]{List: allUpgrades, Get: func(name string) *v1alpha1.NodeUpgrade {
			u, _ := p.cache[upgrades][name].(*v1alpha1.NodeUpgrade)
			return seen(u)
		}},
		Busy: func() []*v1alpha1.NodeUpgrade {
			return slices.DeleteFunc(allUpgrades(), func(u *v1alpha1.NodeUpgrade) bool { return !fleet.IsBusy(&u.Status) })
		},
		OfNode: func(nodeName string) (list []*v1alpha1.NodeUpgrade) {
			for _, u := range p.cache.recordsOf(nodeName) {
				list = append(list, seen(u))
			}
			return list
		},
		StepPods: func(upgradeName string) []*corev1.Pod {
			return slices.DeleteFunc(all[*corev1.Pod](p.cache, pods), func(pod *corev1.Pod) bool {
				return isWorkload(pod) || metav1.GetControllerOfNoCopy(pod).Name != upgradeName || r.hidden(pod)
			})
		},
		Plans:       func() []*v1alpha1.UpgradePlan { return all[*v1alpha1.UpgradePlan](p.cache, plans) },
		Freezes:     func() []*v1alpha1.ChangeFreeze { return all[*v1alpha1.ChangeFreeze](p.cache, freezes) },
		Requests:    func() []*v1alpha1.MaintenanceRequest { return all[*v1alpha1.MaintenanceRequest](p.cache, requests) },
		Policies:    func() []*v1alpha1.RepairPolicy { return all[*v1alpha1.RepairPolicy](p.cache, policies) },
		MaxRequests: &r.maxRequests,
	}
}

// beforeRequest lets the rest of the world, and the other workers, move between any two requests.
func (p *process) beforeRequest() error {
	p.drain.storeRemovals()
	for !p.dead && p.run.fault(interleaving) {
		p.run.step()
	}
	switch {
	case p.dead:
		return errCrashed
	case p.run.fault(lostRequest):
		return errInjected
	}
	return nil
}

// deliver hands the cache the oldest change of a kind, if there is any.
func (p *process) deliver(k kind) bool {
	if len(p.undelivered[k]) == 0 {
		return false
	}
	next := p.undelivered[k][0]
	p.undelivered[k] = p.undelivered[k][1:]
	p.receive(next)
	return true
}

// receive wakes the reconcilers that watch the object. Nothing else does, but for their own alarms.
func (p *process) receive(c change) {
	object, now := p.run.disguise(c.object()), p.run.clock.Now()
	switch whole := object.(type) {
	case *corev1.Node:
		object = nodecache.Stripped(whole)
	case *v1alpha1.NodeUpgrade:
		object = view.Compact(whole)
	}
	known := p.cache[kindOf(object)][object.GetName()]
	if !watched(c.after) {
		delete(p.cache[kindOf(object)], object.GetName())
	} else {
		p.cache[kindOf(object)][object.GetName()] = object
	}
	p.view.Changed(object)
	switch object := object.(type) {
	case *corev1.Pod:
		if isStep(object) {
			p.wake(upgradePrefix+metav1.GetControllerOf(object).Name, now)
		} else {
			p.wake(replacePrefix+object.Spec.NodeName, now)
		}
		return
	case *v1alpha1.NodeUpgrade:
		p.wake(upgradePrefix+object.Name, now)
		p.wake(planPrefix+object.Spec.PlanName, now)
		p.wakeRequests(object.Spec.NodeName)
		if was, _ := known.(*v1alpha1.NodeUpgrade); was != nil && !was.Status.CompletedAt.Equal(object.Status.CompletedAt) {
			p.wakeUpgrades(func(u *v1alpha1.NodeUpgrade) bool { return u.Spec.NodeName == object.Spec.NodeName })
		}
		if len(p.released(object.Spec.NodeName)) > 0 {
			p.wake(replacePrefix+object.Spec.NodeName, now)
		}
	case *v1alpha1.MaintenanceRequest:
		p.wake(upgradePrefix+plan.UpgradeName(v1alpha1.RequestsPlanName, string(object.Spec.NodeName)), now)
		p.wake(requestsKey, now)
		p.wakePlans()
	case *v1alpha1.RepairPolicy:
		p.wake(repairsKey, now)
		return
	case *v1alpha1.ChangeFreeze:
		p.wake(requestsKey, now)
		p.wakePlans()
	case *v1alpha1.UpgradePlan:
		p.wake(planPrefix+object.Name, now)
		if c.before != nil && c.after != nil && c.before.GetGeneration() == object.Generation {
			return
		}
		p.wakeUpgrades(func(u *v1alpha1.NodeUpgrade) bool {
			return c.after == nil || u.Spec.PlanName == object.Name || len(u.Finalizers) > 0
		})
		p.wakePlans()
	case *corev1.Node:
		p.wakeUpgrades(func(u *v1alpha1.NodeUpgrade) bool { return u.Spec.NodeName == object.Name })
		asked := object.Annotations[notice.AnnotationReplacementsRequest]+object.Annotations[notice.AnnotationReplacementsReply] != ""
		if (known == nil || c.after == nil || replace.Concerns(known.(*corev1.Node), object)) && (asked || len(p.released(object.Name)) > 0) {
			p.wake(replacePrefix+object.Name, now)
		}
		if known != nil && c.after != nil && !nodecache.FactsChanged(known.(*corev1.Node), object) {
			return
		}
		p.wakePlans()
		p.wakeRequests(object.Name)
	}
	if k := kindOf(object); len(p.cache[policies]) > 0 && (k == nodes || k == requests || k == upgrades && standingChanged(known, c.after)) {
		p.wake(repairsKey, now)
	}
	p.wake(admissionKey, now)
}

// standingChanged leaves out the steps of a node at work, as the daemon does.
func standingChanged(before, after client.Object) bool {
	if before == nil || after == nil {
		return true
	}
	was, is := &before.(*v1alpha1.NodeUpgrade).Status, &after.(*v1alpha1.NodeUpgrade).Status
	return !fleet.Working(was) || !fleet.Working(is) || was.Attempts != is.Attempts || was.Claim == nil || is.Claim == nil ||
		was.Claim.Idle || is.Claim.Idle || is.Phase == v1alpha1.PhaseOutOfService
}

func (p *process) wakeRequests(nodeName string) {
	for _, request := range p.cache[requests] {
		if string(request.(*v1alpha1.MaintenanceRequest).Spec.NodeName) == nodeName {
			p.wake(requestsKey, p.run.clock.Now())
		}
	}
}

func (p *process) wakePlans() {
	for name := range p.cache[plans] {
		p.wake(planPrefix+name, p.run.clock.Now())
	}
}

func (p *process) wakeUpgrades(concerned func(*v1alpha1.NodeUpgrade) bool) {
	for name, u := range p.cache[upgrades] {
		if concerned(u.(*v1alpha1.NodeUpgrade)) {
			p.wake(upgradePrefix+name, p.run.clock.Now())
		}
	}
}

func (p *process) wake(key string, at time.Time) {
	if due, queued := p.due[key]; !queued || at.Before(due) {
		p.due[key] = at
	}
}

// work runs one reconcile that is due, if there is any.
func (p *process) work() bool {
	r := p.run
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(p.due)), func(key string) bool {
		return p.isUnderWay(key) || p.due[key].After(r.clock.Now())
	})
	if len(keys) == 0 || p.dead || len(p.underWay) == maxNesting {
		return false
	}
	key := pick(r, keys...)
	if last := keys[len(keys)-1]; strings.HasPrefix(last, upgradePrefix) && !strings.HasPrefix(key, upgradePrefix) && r.chance(0.7) {
		// Those that read the whole fleet gather events for a while, as they do in the daemon.
		key = pick(r, slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, upgradePrefix) })...)
	}
	delete(p.due, key)
	start := viewpoint{key: key, began: r.store.version, cached: r.store.version}
	for _, missed := range p.undelivered {
		if len(missed) > 0 {
			start.cached = min(start.cached, missed[0].version-1)
		}
	}
	p.underWay = append(p.underWay, start)
	prefix, name, _ := strings.Cut(key, "/")
	result, err := p.reconcilers[prefix+"/"].Reconcile(log.IntoContext(context.Background(), logr.Discard()), reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
	p.drain.storeRemovals()
	p.underWay = p.underWay[:len(p.underWay)-1]
	if err == nil {
		delete(p.failures, key)
	} else {
		result.RequeueAfter = min(longestBackoff, shortestBackoff<<min(p.failures[key], 4))
		p.failures[key]++
	}
	if result.RequeueAfter > 0 {
		p.wake(key, r.clock.Now().Add(result.RequeueAfter))
	}
	if r.oracle.checkReconciled(); key == repairsKey && start.cached == r.store.version && len(p.underWay) == 0 {
		r.oracle.noteSurvey()
	}
	return true
}

func (p *process) isUnderWay(key string) bool {
	return slices.ContainsFunc(p.underWay, func(v viewpoint) bool { return v.key == key })
}

// caughtUpWith tells whether the process has seen all that has happened to the node, and could do all that it wanted about it.
func (p *process) caughtUpWith(nodeName string) bool {
	if p.dead || p.run.refusal != nil || slices.ContainsFunc(p.undelivered[:], func(missed []change) bool { return len(missed) > 0 }) {
		return false
	}
	for name, u := range p.cache[upgrades] {
		if key := upgradePrefix + name; u.(*v1alpha1.NodeUpgrade).Spec.NodeName == nodeName {
			// A reconcile that lost a race asks to be run again in a moment.
			due, queued := p.due[key]
			if p.isUnderWay(key) || p.failures[key] > 0 || queued && due.Sub(p.run.clock.Now()) < 100*time.Millisecond {
				return false
			}
		}
	}
	return true
}
