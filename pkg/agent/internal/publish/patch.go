package publish

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// statusPatch is a strategic merge patch. Conditions merge by type, so the kubelet's are untouched.
type statusPatch struct {
	Metadata struct {
		UID             types.UID          `json:"uid"`
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Status struct {
		Conditions []conditionPatch `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

type conditionPatch struct {
	*corev1.NodeCondition
	Type      corev1.NodeConditionType `json:"type"`
	Directive string                   `json:"$patch,omitempty"`
}

// patch encodes the diff for this very Node and, unless it is empty, this resourceVersion.
func (d diff) patch(uid types.UID, resourceVersion string) ([]byte, error) {
	var patch statusPatch
	patch.Metadata.UID, patch.Metadata.ResourceVersion, patch.Metadata.Annotations = uid, resourceVersion, d.annotations
	for _, c := range d.changes {
		entry := conditionPatch{NodeCondition: c.condition, Type: c.kind}
		if c.condition == nil {
			entry.Directive = "delete"
		}
		patch.Status.Conditions = append(patch.Status.Conditions, entry)
	}
	return json.Marshal(patch)
}
