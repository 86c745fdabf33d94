package cleanup

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/cli/internal/cluster"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
)

// addRemediations finds the objects by which a repair has asked another program to act on a node.
func (s *Survey) addRemediations(ctx context.Context, c *cluster.Cluster, upgrade *v1alpha1.NodeUpgrade) error {
	for _, made := range upgrade.Status.Repair.AllRemediations() {
		anyKind, err := c.AnyKind()
		if err != nil {
			return err
		}
		var object unstructured.Unstructured
		object.SetAPIVersion(made.APIVersion)
		object.SetKind(made.Kind)
		err = anyKind.Get(ctx, client.ObjectKey{Namespace: made.Namespace, Name: made.Name}, &object)
		// A health checker would give its own object the same name.
		ours := slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == upgrade.UID })
		switch {
		case fleet.MissingCRD(err):
		case apierrors.IsForbidden(err):
			s.Warnings = append(s.Warnings, fmt.Sprintf("You may not read %s %s/%s, which a repair may have left. "+
				"It goes when NodeUpgrade %s is deleted.", made.Kind, made.Namespace, made.Name, upgrade.Name))
		case err != nil:
			return err
		case ours && object.GetDeletionTimestamp() == nil:
			remove := func(ctx context.Context, _ client.Client, _ client.ObjectKey) error {
				return anyKind.Delete(ctx, &object, client.Preconditions{UID: new(object.GetUID())})
			}
			s.add(Leftover{Kind: Kind(made.Kind), Namespace: made.Namespace, Name: made.Name, undo: remove}, "the repair's remediation")
		}
	}
	return nil
}
