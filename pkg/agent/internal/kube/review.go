package kube

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// The reviews are spelled out here, since their API packages would cost every node memory.
// Both are questions: the API server stores nothing.

const operationReview Operation = "review"

// Identity is whom the API server takes the agent for.
type Identity struct {
	Username string              `json:"username"`
	Groups   []string            `json:"groups"`
	Extra    map[string][]string `json:"extra"`
}

// Access is a kind of request to the core API.
type Access struct {
	Verb          string        `json:"verb"`
	Resource      string        `json:"resource"`
	Subresource   string        `json:"subresource,omitempty"`
	Namespace     string        `json:"namespace,omitempty"`
	Name          string        `json:"name,omitempty"`
	FieldSelector FieldSelector `json:"fieldSelector,omitzero"`
}

// FieldSelector narrows an Access.
type FieldSelector struct {
	Raw string `json:"rawSelector"`
}

type review struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Access Access `json:"resourceAttributes"`
	} `json:"spec,omitzero"`
	Status struct {
		Allowed  bool     `json:"allowed"`
		UserInfo Identity `json:"userInfo"`
	} `json:"status,omitzero"`
}

// WhoAmI asks the API server.
func (c *Client) WhoAmI(ctx context.Context) (Identity, error) {
	answer, err := c.ask(ctx, "selfsubjectreviews", review{APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview"})
	return answer.Status.UserInfo, err
}

// May asks the API server's authorizers. Admission can still refuse what they allow.
func (c *Client) May(ctx context.Context, access Access) (bool, error) {
	question := review{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}
	question.Spec.Access = access
	answer, err := c.ask(ctx, "selfsubjectaccessreviews", question)
	return answer.Status.Allowed, err
}

func (c *Client) ask(ctx context.Context, resource string, question review) (answer review, err error) {
	body, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	err = c.Do(ctx, operationReview, func(ctx context.Context, api rest.Interface) error {
		raw, err := api.Post().AbsPath("/apis", question.APIVersion, resource).MaxRetries(0).
			SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).Body(body).Do(ctx).Raw()
		if err != nil {
			return err
		}
		return json.Unmarshal(raw, &answer)
	})
	return answer, err
}
