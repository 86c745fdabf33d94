package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	errCrashed  = errors.New("the process is dead")
	errInjected = errors.New("the connection was reset")
)

// connection is one process's view of the API server, live or through its cache.
// A method that the reconcilers have no business calling panics.
type connection struct {
	client.Client
	process *process
	reads   objects
	live    bool
}

func assign(into, from runtime.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

func (c connection) beforeRead() error {
	if !c.live {
		return nil
	}
	return c.process.beforeRequest()
}

// seen does not disguise again what the cache already holds in disguise.
func (c connection) seen(stored client.Object) client.Object {
	if c.live {
		return c.process.run.disguise(stored)
	}
	return stored
}

func (c connection) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if err := c.beforeRead(); err != nil {
		return err
	}
	if into.GetObjectKind().GroupVersionKind().Kind == remediatorKind+"Template" {
		return nil
	}
	stored := c.reads[kindOf(into)][key.Name]
	if stored == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	assign(into, c.seen(stored))
	return nil
}

func (c connection) List(_ context.Context, into client.ObjectList, given ...client.ListOption) error {
	if err := c.beforeRead(); err != nil {
		return err
	}
	switch into := into.(type) {
	case *corev1.ServiceList:
		return nil
	case *metav1.PartialObjectMetadataList:
		for _, node := range all[*corev1.Node](c.reads, nodes) {
			into.Items = append(into.Items, metav1.PartialObjectMetadata{ObjectMeta: node.ObjectMeta})
		}
		return nil
	case *policyv1.PodDisruptionBudgetList:
		into.Items = c.process.run.budgets()
		return nil
	}
	options := new(client.ListOptions).ApplyOptions(given)
	var items []runtime.Object
	for _, stored := range all[client.Object](c.reads, kindOf(into)) {
		if options.FieldSelector != nil && !options.FieldSelector.Matches(fields.Set{"spec.nodeName": stored.(*corev1.Pod).Spec.NodeName}) {
			continue
		}
		if stored = c.seen(stored); !c.process.run.hidden(stored) && (options.Namespace == "" || options.Namespace == stored.GetNamespace()) &&
			(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(stored.GetLabels()))) {
			if !ptr.Deref(options.UnsafeDisableDeepCopy, false) {
				stored = clone(stored)
			}
			items = append(items, stored)
		}
	}
	return meta.SetList(into, items)
}

// write can be lost, be refused, land late, land and report an error, or be the process's last.
func (c connection) write(object client.Object, apply func(*store, client.Object) (client.Object, error)) error {
	p, r := c.process, c.process.run
	if err := p.beforeRequest(); err != nil {
		return err
	}
	if r.refusal != nil && r.refusal.kind == kindOf(object) {
		return r.refusal.err
	}
	sent, by := altered(r, object, r.sabotage.write), p.underWay[len(p.underWay)-1]
	switch {
	case r.fault(frozenLeader), (isNewPod(object) || kindOf(object) == remediations && object.GetUID() == "") && r.fault(frozenCreator):
		// Its lease runs out, so this is the last that it sends.
		p.dead = true
		r.sendLate(pick(r, 20*time.Second, time.Minute, 5*time.Minute, 15*time.Minute), by, clone(sent), apply)
		return errCrashed
	case r.fault(lateWrite):
		r.sendLate(pick(r, 0, 0, 5*time.Second, 30*time.Second), by, clone(sent), apply)
		return errInjected
	}
	r.writer = &by
	stored, err := apply(r.store, sent)
	r.writer = nil
	switch {
	case r.fault(crash):
		p.dead = true
		return errCrashed
	case err != nil:
		return err
	case r.fault(falseError):
		return errInjected
	case stored != nil:
		assign(object, r.disguise(stored))
	}
	return nil
}

func isNewPod(object client.Object) bool { return kindOf(object) == pods && object.GetUID() == "" }

// sendLate has a pod judged now, by what the controller could know as it sent it.
func (r *run) sendLate(delay time.Duration, by viewpoint, sent client.Object, apply func(*store, client.Object) (client.Object, error)) {
	by.late = true
	if r.writer = &by; isNewPod(sent) && r.store.objects[pods][sent.GetName()] == nil {
		r.oracle.checkNewPod(sent.(*corev1.Pod))
	}
	r.writer = nil
	r.later(delay, func() {
		r.writer = &by
		stored, err := apply(r.store, sent)
		r.writer = nil
		if err == nil {
			r.note("that was a late write to %s", sent.GetName())
			if isNewPod(sent) || kindOf(sent) == remediations && stored != nil {
				r.landedLate[stored.GetUID()] = true
			}
		}
	})
}

func (c connection) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	c.process.run.transcript.request("create", object, object)
	return c.write(object, (*store).create)
}

func (c connection) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	c.process.run.transcript.request("update", object, object)
	return c.write(object, func(s *store, sent client.Object) (client.Object, error) { return s.update(sent, false) })
}

func (c connection) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	if garble := c.process.run.sabotage.patch; garble != nil {
		data = garble(data)
	}
	c.process.run.transcript.request("patch", object, json.RawMessage(data))
	err = c.write(object, func(s *store, sent client.Object) (client.Object, error) {
		next, err := s.patched(sent, patch.Type(), data)
		if err != nil {
			return nil, err
		}
		return s.replace(s.objects[kindOf(sent)][sent.GetName()], next), nil
	})
	if pod, isPod := object.(*corev1.Pod); isPod && err != nil && !apierrors.IsConflict(err) {
		r := c.process.run
		r.oracle.prospectOf(r.serviceOf(pod)).hopelessAt = r.clock.Now()
	}
	return err
}

func (c connection) Delete(_ context.Context, object client.Object, given ...client.DeleteOption) error {
	options := new(client.DeleteOptions).ApplyOptions(given).AsDeleteOptions()
	c.process.run.transcript.request("delete", object, options)
	return c.write(object, func(s *store, sent client.Object) (client.Object, error) { return nil, s.delete(sent, *options) })
}

func (c connection) Status() client.SubResourceWriter { return statusWriter{connection: c} }

type statusWriter struct {
	client.SubResourceWriter
	connection connection
}

func (w statusWriter) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	w.connection.process.run.transcript.request("update status", object, object)
	return w.connection.write(object, func(s *store, sent client.Object) (client.Object, error) { return s.update(sent, true) })
}

func (w statusWriter) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	r := w.connection.process.run
	r.transcript.request("patch status", object, json.RawMessage(data))
	return w.connection.write(object, func(s *store, sent client.Object) (client.Object, error) {
		next, err := s.patched(sent, patch.Type(), data)
		if err != nil {
			return nil, err
		}
		if kindOf(next) == nodes {
			return s.replace(s.objects[nodes][next.GetName()], next), nil
		}
		return s.update(altered(r, next, r.sabotage.write), true)
	})
}
