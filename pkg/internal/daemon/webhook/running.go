package webhook

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// RunningPods finds the Services whose pods really run, or will. Those are never stubbed.
type RunningPods struct {
	Connect func() (kubernetes.Interface, error)
	// Runs reports whether the containers of an image run. It is nil if none does.
	Runs func(image string) bool
}

// serve reports whether a Service has a pod, or a workload's pod template, with a container that runs.
func (r RunningPods) serve(ctx context.Context, name types.NamespacedName) (bool, error) {
	if r.Runs == nil {
		return false, nil
	}
	client, err := r.Connect()
	if err != nil {
		return false, err
	}
	service, err := client.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	var specs []corev1.PodSpec
	switch {
	case apierrors.IsNotFound(err):
		return false, nil
	case err == nil && len(service.Spec.Selector) == 0:
		specs, err = listedPods(ctx, client, name)
	case err == nil:
		specs, err = selectedPods(ctx, client, service)
	}
	if err != nil {
		return false, fmt.Errorf("find the pods of Service %s: %w", name, err)
	}
	return slices.ContainsFunc(specs, func(spec corev1.PodSpec) bool {
		return slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return r.Runs(c.Image) })
	}), nil
}

// unfinished selects the pods that can be endpoints.
const unfinished = "status.phase!=Succeeded,status.phase!=Failed"

// selectedPods includes templates, as a chart's webhook can be called before its first pod exists.
func selectedPods(ctx context.Context, client kubernetes.Interface, service *corev1.Service) ([]corev1.PodSpec, error) {
	selector := labels.SelectorFromSet(service.Spec.Selector)
	var specs []corev1.PodSpec
	add := func(template corev1.PodTemplateSpec) {
		if selector.Matches(labels.Set(template.Labels)) {
			specs = append(specs, template.Spec)
		}
	}
	pods, err := client.CoreV1().Pods(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String(), FieldSelector: unfinished})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		specs = append(specs, pod.Spec)
	}
	deployments, err := client.AppsV1().Deployments(service.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, deployment := range deployments.Items {
		add(deployment.Spec.Template)
	}
	statefulSets, err := client.AppsV1().StatefulSets(service.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, set := range statefulSets.Items {
		add(set.Spec.Template)
	}
	daemonSets, err := client.AppsV1().DaemonSets(service.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, set := range daemonSets.Items {
		add(set.Spec.Template)
	}
	return specs, nil
}

// listedPods are those at the addresses in the EndpointSlices of a Service that has no selector.
func listedPods(ctx context.Context, client kubernetes.Interface, service types.NamespacedName) ([]corev1.PodSpec, error) {
	list, err := client.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name})
	if err != nil {
		return nil, err
	}
	var specs []corev1.PodSpec
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			// The API server requires one address, and only the first counts.
			pods, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: unfinished + ",status.podIP=" + endpoint.Addresses[0]})
			if err != nil {
				return nil, err
			}
			for _, pod := range pods.Items {
				specs = append(specs, pod.Spec)
			}
		}
	}
	return specs, nil
}
