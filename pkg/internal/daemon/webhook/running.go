package webhook

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/servicepods"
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
		var selected servicepods.Specs
		selected, err = servicepods.Selected(ctx, client, service)
		specs = slices.Concat(selected.Expected, selected.ScaledDown)
	}
	if err != nil {
		return false, fmt.Errorf("find the pods of Service %s: %w", name, err)
	}
	return slices.ContainsFunc(specs, func(spec corev1.PodSpec) bool {
		return slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return r.Runs(c.Image) })
	}), nil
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
			pods, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: servicepods.Unfinished + ",status.podIP=" + endpoint.Addresses[0]})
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
