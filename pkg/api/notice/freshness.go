package notice

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// MaxNonceBytes is the longest nonce that the agent answers.
const MaxNonceBytes = 256

// Freshness is the agent's word that UpgradePending, as it stands on the same
// Node object, comes from reads begun after Nonce was seen, on boot BootID.
type Freshness struct {
	Nonce  string `json:"nonce"`
	BootID string `json:"bootID"`
}

// FreshnessOf returns the Node's reply, or the zero value if it has no readable one.
func FreshnessOf(node *corev1.Node) Freshness {
	var reply Freshness
	if json.Unmarshal([]byte(node.Annotations[AnnotationFreshnessReply]), &reply) != nil {
		return Freshness{}
	}
	return reply
}
