// Package servicepods finds the pods that a Service selects, or will select.
package servicepods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

// Unfinished is a field selector for the pods that can be endpoints.
const Unfinished = "status.phase!=Succeeded,status.phase!=Failed"

// Specs describe the pods of a Service.
type Specs struct {
	// Expected are those of unfinished pods, and of the pods that workloads may have yet to create.
	Expected []corev1.PodSpec
	// ScaledDown are those of workloads with no replicas.
	ScaledDown []corev1.PodSpec
}

// Selected includes templates, as a chart's webhook can be called before its first pod exists. The Service must have a selector.
func Selected(ctx context.Context, client kubernetes.Interface, service *corev1.Service) (Specs, error) {
	return Matching(ctx, client, service.Namespace, labels.SelectorFromSet(service.Spec.Selector))
}

// Matching is Selected for any selector, in one namespace or in all.
func Matching(ctx context.Context, client kubernetes.Interface, namespace string, selector labels.Selector) (Specs, error) {
	var specs Specs
	add := func(template corev1.PodTemplateSpec, replicas *int32) {
		switch {
		case !selector.Matches(labels.Set(template.Labels)):
		case ptr.Deref(replicas, 1) == 0:
			specs.ScaledDown = append(specs.ScaledDown, template.Spec)
		default:
			specs.Expected = append(specs.Expected, template.Spec)
		}
	}
	pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String(), FieldSelector: Unfinished})
	if err != nil {
		return Specs{}, err
	}
	for _, pod := range pods.Items {
		specs.Expected = append(specs.Expected, pod.Spec)
	}
	deployments, err := client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return Specs{}, err
	}
	for _, deployment := range deployments.Items {
		add(deployment.Spec.Template, deployment.Spec.Replicas)
	}
	statefulSets, err := client.AppsV1().StatefulSets(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return Specs{}, err
	}
	for _, set := range statefulSets.Items {
		add(set.Spec.Template, set.Spec.Replicas)
	}
	daemonSets, err := client.AppsV1().DaemonSets(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return Specs{}, err
	}
	for _, set := range daemonSets.Items {
		add(set.Spec.Template, nil)
	}
	return specs, nil
}
