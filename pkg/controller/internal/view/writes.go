package view

import (
	"context"
	"maps"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
)

// This file has the writes. Each fails with a conflict if the NodeUpgrade has changed, and returns all that is then stored.

// BeginGrant is for the time between a grant's label and its status, in which the label would look like a leftover.
func (v *View) BeginGrant(name string) (end func()) {
	v.granting.Store(&name)
	return func() { v.granting.Store(nil) }
}

// Granting reports whether the NodeUpgrade is in that time.
func (v *View) Granting(name string) bool { return ptr.Deref(v.granting.Load(), "") == name }

// UpdateMetadata writes all but the status.
func (v *View) UpdateMetadata(ctx context.Context, wanted *v1alpha1.NodeUpgrade) (*v1alpha1.NodeUpgrade, error) {
	updated := &v1alpha1.NodeUpgrade{ObjectMeta: *wanted.ObjectMeta.DeepCopy(), Spec: wanted.Spec}
	// One empty entry ends the API server's record of field managers. It would be a third of each reply and each event from here on.
	updated.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	if err := v.writer.Update(ctx, updated); err != nil {
		return nil, err
	}
	v.sawUpgrade(updated.Name, updated)
	return updated, nil
}

// WriteStatus sends only what differs, so a history that is not whole may stay as it is.
func (v *View) WriteStatus(
	ctx context.Context, before *v1alpha1.NodeUpgrade, status *v1alpha1.NodeUpgradeStatus,
) (*v1alpha1.NodeUpgrade, error) {
	was, is := &v1alpha1.NodeUpgrade{Status: before.Status}, &v1alpha1.NodeUpgrade{Status: *status}
	is.ResourceVersion = before.ResourceVersion
	trimLists(&was.Status.History, &is.Status.History)
	trimLists(&was.Status.Conditions, &is.Status.Conditions)
	if maps.Equal(was.Status.NodeLabels, is.Status.NodeLabels) {
		was.Status.NodeLabels, is.Status.NodeLabels = nil, nil
	}
	patch, err := client.MergeFrom(was).Data(is)
	if err != nil {
		return nil, err
	}
	if status.Phase == v1alpha1.PhaseFailed || fleet.Working(status) && !fleet.Working(&before.Status) {
		v.doubt(before)
	}
	updated := &v1alpha1.NodeUpgrade{ObjectMeta: metav1.ObjectMeta{Name: before.Name}}
	if err := v.writer.Status().Patch(ctx, updated, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return nil, err
	}
	v.sawUpgrade(updated.Name, updated)
	v.report.Transition(ctx, before, updated)
	return updated, nil
}

// trimLists leaves no more of two lists than it takes to get the same merge patch, which replaces a list whole.
func trimLists[Item any](was, is *[]Item) {
	if reflect.DeepEqual(*was, *is) {
		*was, *is = nil, nil
	} else if len(*is) > 0 {
		*was = nil
	}
}
