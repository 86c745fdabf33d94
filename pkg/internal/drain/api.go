package drain

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// API is what a drain needs of the API server.
type API interface {
	// Pods lists the pods that are bound to a node, from no cache.
	Pods(ctx context.Context, nodeName string) ([]corev1.Pod, error)
	Evict(ctx context.Context, pod *corev1.Pod, options metav1.DeleteOptions) error
	Delete(ctx context.Context, pod *corev1.Pod, options metav1.DeleteOptions) error
}

// NewAPI returns the API behind a REST client for core/v1, whose scheme need not know policy/v1.
func NewAPI(core rest.Interface) API { return restAPI{core} }

type restAPI struct{ core rest.Interface }

func (a restAPI) Pods(ctx context.Context, nodeName string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := a.core.Get().Resource("pods").
		Param("fieldSelector", fields.OneTermEqualSelector("spec.nodeName", nodeName).String()).
		Do(ctx).Into(&list)
	return list.Items, err
}

func (a restAPI) Evict(ctx context.Context, pod *corev1.Pod, options metav1.DeleteOptions) error {
	body, err := json.Marshal(policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &options,
	})
	if err != nil {
		return err
	}
	return sendOnce(ctx, a.core.Post().SubResource("eviction"), pod, body)
}

func (a restAPI) Delete(ctx context.Context, pod *corev1.Pod, options metav1.DeleteOptions) error {
	options.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	return sendOnce(ctx, a.core.Delete(), pod, body)
}

// sendOnce does not obey Retry-After, with which a budget would stall the caller for 100 seconds.
func sendOnce(ctx context.Context, request *rest.Request, pod *corev1.Pod, body []byte) error {
	return request.Namespace(pod.Namespace).Resource("pods").Name(pod.Name).MaxRetries(0).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
}
