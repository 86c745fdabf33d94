package cordon

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

type nodePatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     specPatch     `json:"spec,omitzero"`
}

type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

type specPatch struct {
	Unschedulable *bool           `json:"unschedulable,omitempty"`
	Taints        *[]corev1.Taint `json:"taints,omitempty"`
}

// Patch returns the JSON merge patch that takes the labels, annotations, cordon
// and taints from before to after, or nil if they are the same. The API server
// refuses it with a conflict if the Node has changed since before was read.
func Patch(before, after *corev1.Node) ([]byte, error) {
	patch := nodePatch{Metadata: metadataPatch{
		ResourceVersion: before.ResourceVersion,
		Labels:          changes(before.Labels, after.Labels),
		Annotations:     changes(before.Annotations, after.Annotations),
	}}
	if before.Spec.Unschedulable != after.Spec.Unschedulable {
		patch.Spec.Unschedulable = &after.Spec.Unschedulable
	}
	if !slices.EqualFunc(before.Spec.Taints, after.Spec.Taints, sameTaint) {
		patch.Spec.Taints = &after.Spec.Taints
	}
	if len(patch.Metadata.Labels)+len(patch.Metadata.Annotations) == 0 && patch.Spec == (specPatch{}) {
		return nil, nil
	}
	return json.Marshal(patch)
}

func sameTaint(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }

// changes maps a removed key to nil, which a merge patch writes as null.
func changes(before, after map[string]string) map[string]*string {
	changed := map[string]*string{}
	for key := range before {
		if _, kept := after[key]; !kept {
			changed[key] = nil
		}
	}
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			changed[key] = &value
		}
	}
	return changed
}
