package pod

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
)

// showPodResources sets the pod's totals. A kubelet reads those of a running pod from its cgroup, which has only cpu and
// memory. For a value that the cgroup lacks, it repeats the sum that it showed first, until the pod has finished.
func (m *machine) showPodResources() {
	if !m.inputs.version.Has(kubeletversion.PodResize) || finished(m.pod) {
		return
	}
	// A kubelet goes by the phase that it last wrote.
	running, over := m.pod.Status.Phase == corev1.PodRunning, kubestatus.Finished(m.status.Phase)
	if !m.inputs.strict && !over {
		running = m.status.Phase == corev1.PodRunning
	}
	was := m.status.Resources
	if was == nil || m.pod.DeletionTimestamp == nil {
		m.status.AllocatedResources = resourcehelper.PodRequests(m.pod, resourcehelper.PodResourcesOptions{})
		if was == nil || !running || !m.resizing() {
			m.status.Resources = &corev1.ResourceRequirements{
				Requests: maps.Clone(m.status.AllocatedResources), Limits: resourcehelper.PodLimits(m.pod, resourcehelper.PodResourcesOptions{}),
			}
		}
	}
	if !running {
		return
	}
	var own corev1.ResourceRequirements
	if m.pod.Spec.Resources != nil {
		own = *m.pod.Spec.Resources
	}
	shown, cgroupLost := m.status.Resources, over && m.any(m.inputs.rebooted) && !m.any(m.active)
	maps.DeleteFunc(shown.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
		_, set := own.Requests[name]
		return !set && name != corev1.ResourceMemory && (name != corev1.ResourceCPU || cgroupLost)
	})
	for name := range shown.Limits {
		_, set := own.Limits[name]
		switch {
		case set:
		case name != corev1.ResourceCPU && name != corev1.ResourceMemory, over && (cgroupLost || m.unlimited(name)):
			delete(shown.Limits, name)
		case was != nil && m.unlimited(name):
			if first, known := was.Limits[name]; known {
				shown.Limits[name] = first
			}
		}
	}
}

// unlimited reports whether some container has no limit for a resource.
func (m *machine) unlimited(name corev1.ResourceName) bool {
	return m.any(func(c container) bool {
		limit := c.spec.Resources.Limits[name]
		return c.role != ephemeral && limit.IsZero()
	})
}
