package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	deviceDriver = "gpu.bench.example.com"
	deviceClaim  = "gpu"
)

// startWithClaims publishes each node's GPUs as DRA devices, and times pods that claim one.
func startWithClaims(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	nodes, err := nodeNames(ctx, c)
	if err != nil {
		return nil, err
	}
	api := c.client.ResourceV1()
	_, err = api.DeviceClasses().Create(ctx, &resourcev1.DeviceClass{
		ObjectMeta: metav1.ObjectMeta{Name: deviceDriver},
		Spec:       resourcev1.DeviceClassSpec{Selectors: []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", deviceDriver)}}}},
	}, metav1.CreateOptions{})
	if err := errors.Join(err, createEach(ctx, api.ResourceSlices(), len(nodes), func(i int) *resourcev1.ResourceSlice { return sliceOf(nodes[i]) })); err != nil {
		return nil, err
	}
	load := workload{namespace: loadNamespace, deployments: n.Deployments, pods: n.Pods, shape: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: deviceClaim, ResourceClaimTemplateName: new(deviceClaim)}}
		pod.Spec.Containers[0].Resources.Claims = []corev1.ResourceClaim{{Name: deviceClaim}}
	}}
	return timeLoad(ctx, c, n.Pods, "with a DRA claim each", func() error {
		request := resourcev1.DeviceRequest{Name: deviceClaim, Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: deviceDriver}}
		_, err := api.ResourceClaimTemplates(loadNamespace).Create(ctx, &resourcev1.ResourceClaimTemplate{
			ObjectMeta: metav1.ObjectMeta{Name: deviceClaim},
			Spec:       resourcev1.ResourceClaimTemplateSpec{Spec: resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{request}}}},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		return load.deploy(ctx, c.client)
	})
}

func sliceOf(node string) *resourcev1.ResourceSlice {
	slice := &resourcev1.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: node},
		Spec:       resourcev1.ResourceSliceSpec{Driver: deviceDriver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1}},
	}
	for i := range gpusPerNode {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
	}
	return slice
}

// preemptPods fills every node's GPUs with two pods, and times one more pod for each node, of a higher priority.
func preemptPods(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	const class = "urgent"
	half := withGPUs(gpusPerNode / 2)
	if _, err := c.client.SchedulingV1().PriorityClasses().Create(ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: class}, Value: 1000}, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	victims := workload{namespace: "victims", deployments: max(2*n.Nodes/podsPerDeployment, 1), pods: 2 * n.Nodes, shape: half}
	if err := createNamespace(ctx, c.client, victims.namespace); err != nil {
		return nil, err
	}
	if err := victims.deploy(ctx, c.client); err != nil {
		return nil, err
	}
	return startLoad(ctx, c, workload{deployments: max(n.Nodes/podsPerDeployment, 1), pods: n.Nodes, shape: func(pod *corev1.PodTemplateSpec) {
		half(pod)
		pod.Spec.PriorityClassName = class
	}}, "that each preempt one")
}
