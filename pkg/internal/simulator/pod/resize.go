package pod

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// resize shows the resources of the spec in the status, or why they are not granted.
func (m *machine) resize() {
	if refusal := m.inputs.resizeRejection; refusal != (cause{}) {
		if was := findCondition(&m.status, corev1.PodResizePending); was == nil || was.Reason != refusal.reason || was.ObservedGeneration != m.pod.Generation {
			m.warn("", "Resize"+refusal.reason, "Pod resize "+refusal.reason+": "+refusal.message)
			m.setCondition(corev1.PodResizePending, conditionValue{true, refusal.reason, refusal.message})
		}
		return
	}
	m.removeCondition(corev1.PodResizePending)
	if own := m.pod.Spec.Resources; own != nil && (m.status.Resources == nil || differs(own, m.status.Resources)) {
		m.status.Resources, m.status.AllocatedResources = own.DeepCopy(), resourcehelper.PodRequests(m.pod, resourcehelper.PodResourcesOptions{})
	}
	if !resizing(m.pod) {
		return
	}
	complete := true
	for c := range containers(m.pod, &m.status) {
		restart := c.running() && c.Resources != nil && slices.ContainsFunc(c.spec.ResizePolicy, func(policy corev1.ContainerResizePolicy) bool {
			was, is, name := c.Resources, c.spec.Resources, policy.ResourceName
			return policy.RestartPolicy == corev1.RestartContainer && (!was.Requests[name].Equal(is.Requests[name]) || !was.Limits[name].Equal(is.Limits[name]))
		})
		if restart && !m.restartFor(c, fmt.Sprintf("Container %s resize requires restart", c.Name)) {
			complete = false
		} else {
			c.allocate()
		}
	}
	if complete {
		m.note("", "ResizeCompleted", "Pod resize completed")
	}
}

func (c container) allocate() {
	c.Resources, c.AllocatedResources = c.spec.Resources.DeepCopy(), c.spec.Resources.Requests.DeepCopy()
}

// resizing reports whether the spec of pod asks for other resources than its status shows.
func resizing(pod *corev1.Pod) bool {
	for c := range containers(pod, &pod.Status) {
		if c.listed() && c.Resources != nil && differs(&c.spec.Resources, c.Resources) {
			return true
		}
	}
	return pod.Spec.Resources != nil && pod.Status.Resources != nil && differs(pod.Spec.Resources, pod.Status.Resources)
}

func differs(a, b *corev1.ResourceRequirements) bool {
	return !maps.EqualFunc(a.Requests, b.Requests, resource.Quantity.Equal) || !maps.EqualFunc(a.Limits, b.Limits, resource.Quantity.Equal)
}

// asAllocated returns pod with the resources that it has, not those that it asks for.
func asAllocated(pod *corev1.Pod) *corev1.Pod {
	if !resizing(pod) {
		return pod
	}
	pod = pod.DeepCopy()
	for c := range containers(pod, &pod.Status) {
		if c.listed() && c.Resources != nil {
			c.spec.Resources = *c.Resources
		}
	}
	if pod.Spec.Resources != nil && pod.Status.Resources != nil {
		pod.Spec.Resources = pod.Status.Resources
	}
	return pod
}
