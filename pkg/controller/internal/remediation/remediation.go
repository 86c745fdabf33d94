// Package remediation hands a sick node to another program: to a remediator by the external
// remediation contract, or to whatever replaces machines.
package remediation

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
)

// The annotations and conditions that medik8s has added to the contract.
const (
	annotationNodeName     = "remediation.medik8s.io/node-name"
	annotationTemplateName = "remediation.medik8s.io/template-name"
	annotationTimedOut     = "remediation.medik8s.io/nhc-timed-out"

	conditionProcessing   = "Processing"
	conditionSucceeded    = "Succeeded"
	conditionNodeDeletion = "PermanentNodeDeletionExpected"
)

// State is what a remediator says of its work. The zero value is that of an object that does not exist, or is not ours.
type State struct {
	Exists, TimedOut              bool
	Processing, Succeeded, Failed bool
	// DeletesNode says that the object has to outlive the Node. Message goes with Failed.
	DeletesNode bool
	Message     string
}

// For names the object that is made from the template.
func For(template *v1alpha1.RemediationTemplate, name string) v1alpha1.Remediation {
	return v1alpha1.Remediation{
		APIVersion: template.APIVersion, Kind: strings.TrimSuffix(template.Kind, "Template"), Namespace: string(template.Namespace), Name: name,
	}
}

func object(apiVersion, kind string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(apiVersion)
	o.SetKind(kind)
	return o
}

// get returns nil for an object that does not exist, or that the NodeUpgrade does not own.
func get(ctx context.Context, live client.Reader, r v1alpha1.Remediation, owner *v1alpha1.NodeUpgrade) (*unstructured.Unstructured, error) {
	o := object(r.APIVersion, r.Kind)
	if err := live.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: r.Name}, o); fleet.MissingCRD(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if o.GetDeletionTimestamp() != nil || !metav1.IsControlledBy(o, owner) {
		return nil, nil
	}
	return o, nil
}

// Read asks the API server.
func Read(ctx context.Context, live client.Reader, r v1alpha1.Remediation, owner *v1alpha1.NodeUpgrade) (State, error) {
	o, err := get(ctx, live, r, owner)
	if o == nil {
		return State{}, err
	}
	var said struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	// The contract asks for no status, so one of another shape says nothing.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &said)
	conditions := said.Status.Conditions
	state := State{
		Exists: true, TimedOut: o.GetAnnotations()[annotationTimedOut] != "",
		Processing:  meta.IsStatusConditionTrue(conditions, conditionProcessing),
		Succeeded:   meta.IsStatusConditionTrue(conditions, conditionSucceeded),
		Failed:      meta.IsStatusConditionFalse(conditions, conditionSucceeded),
		DeletesNode: meta.IsStatusConditionTrue(conditions, conditionNodeDeletion),
	}
	if state.Failed {
		state.Message = meta.FindStatusCondition(conditions, conditionSucceeded).Message
	}
	return state, nil
}

func readTemplate(ctx context.Context, live client.Reader, template *v1alpha1.RemediationTemplate) (*unstructured.Unstructured, error) {
	o := object(template.APIVersion, template.Kind)
	return o, live.Get(ctx, client.ObjectKey{Namespace: string(template.Namespace), Name: string(template.Name)}, o)
}

// Create makes the object from its template.
func Create(
	ctx context.Context, live client.Reader, writer client.Writer,
	template *v1alpha1.RemediationTemplate, r v1alpha1.Remediation, owner *v1alpha1.NodeUpgrade,
) error {
	source, err := readTemplate(ctx, live, template)
	if err != nil {
		return err
	}
	spec, _, err := unstructured.NestedMap(source.Object, "spec", "template", "spec")
	if err != nil {
		return fmt.Errorf("%s %s: %w", template.Kind, template.Name, err)
	}
	o := object(r.APIVersion, r.Kind)
	if spec != nil {
		o.Object["spec"] = spec
	}
	o.SetNamespace(r.Namespace)
	o.SetName(r.Name)
	o.SetAnnotations(map[string]string{annotationNodeName: owner.Spec.NodeName, annotationTemplateName: string(template.Name)})
	o.SetOwnerReferences([]metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeUpgrade", Name: owner.Name, UID: owner.UID, Controller: new(true),
	}})
	return writer.Create(ctx, o)
}

// TimeOut asks the remediator to stop.
func TimeOut(ctx context.Context, writer client.Writer, r v1alpha1.Remediation, now time.Time) error {
	o := object(r.APIVersion, r.Kind)
	o.SetNamespace(r.Namespace)
	o.SetName(r.Name)
	patch := client.MergeFrom(o.DeepCopy())
	o.SetAnnotations(map[string]string{annotationTimedOut: fleet.Moment(now)})
	return client.IgnoreNotFound(writer.Patch(ctx, o, patch))
}

// DeleteAll deletes those that the NodeUpgrade has on record, and owns.
func DeleteAll(ctx context.Context, live client.Reader, writer client.Writer, owner *v1alpha1.NodeUpgrade) error {
	for _, r := range owner.Status.Repair.AllRemediations() {
		o, err := get(ctx, live, r, owner)
		if o != nil {
			err = client.IgnoreNotFound(writer.Delete(ctx, o, client.Preconditions{UID: new(o.GetUID())}))
		}
		// What we may not read we cannot have made.
		if err != nil && (o != nil || !apierrors.IsForbidden(err)) {
			return fmt.Errorf("deleting %s %s/%s: %w", r.Kind, r.Namespace, r.Name, err)
		}
	}
	return nil
}
