//go:build interop

package interop

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/node-herald/node-herald/internal/test/harness"
)

// objects reaches one kind of custom resource in one namespace, as the administrator.
type objects struct{ dynamic.ResourceInterface }

func objectsOf(cluster *harness.Cluster, version schema.GroupVersion, resource, namespace string) objects {
	return objects{dynamic.NewForConfigOrDie(cluster.Config).Resource(version.WithResource(resource)).Namespace(namespace)}
}

// create takes YAML, and writes the status too if there is one.
func (o objects) create(t *testing.T, manifest string) {
	t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), object))
	_, err := o.Create(t.Context(), object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	require.NoError(t, err)
	if _, hasStatus := object.Object["status"]; hasStatus {
		patch, err := object.MarshalJSON()
		require.NoError(t, err)
		_, err = o.Patch(t.Context(), object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}, "status")
		require.NoError(t, err)
	}
}

func (o objects) get(t *testing.T, name string) *unstructured.Unstructured {
	t.Helper()
	object, err := o.Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	return object
}

// names lists the objects that accept takes.
func (o objects) names(t *testing.T, accept func(*unstructured.Unstructured) bool) (names []string) {
	t.Helper()
	list, err := o.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for i := range list.Items {
		if accept(&list.Items[i]) {
			names = append(names, list.Items[i].GetName())
		}
	}
	return names
}

// conditionStatus returns the status of one of an object's conditions, or "" if it has none.
func conditionStatus(object *unstructured.Unstructured, kind string) string {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, entry := range conditions {
		if condition := entry.(map[string]any); condition["type"] == kind {
			return condition["status"].(string)
		}
	}
	return ""
}

// installCRDs applies files of a dependency of the module in moduleDir. Building the module has downloaded it.
func installCRDs(t *testing.T, cluster *harness.Cluster, moduleDir, dependency string, files ...string) {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-C", harness.RepoPath(t, moduleDir), "-m", "-f", "{{.Dir}}", dependency).Output()
	require.NoError(t, err)
	var flags []string
	for _, file := range files {
		flags = append(flags, "--filename="+strings.TrimSpace(string(dir))+"/"+file)
	}
	cluster.Kubectl(t, append([]string{"apply", "--server-side"}, flags...)...)
	harness.Eventually(t, "the CRDs to be established", func() error {
		_, err := cluster.TryKubectl(t, "", append([]string{"wait", "--for=condition=Established"}, flags...)...)
		return err
	})
}
