package schedcache

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/util"
)

// signatureOf returns a text that is equal for pods that the local plugins cannot tell apart. It is the whole
// spec, less those fields that they do not read and that differ between replicas or between similar workloads.
// Upstream's own signatures leave out some that they do read, such as a host port's protocol.
func signatureOf(pod *corev1.Pod) (string, bool) {
	if len(pod.Status.ContainerStatuses)+len(pod.Status.InitContainerStatuses) > 0 {
		return "", false // Requests may come from them.
	}
	spec := pod.Spec
	spec.Hostname, spec.Subdomain, spec.ServiceAccountName, spec.DeprecatedServiceAccount = "", "", "", ""
	spec.ResourceClaims, spec.TopologySpreadConstraints = nil, nil
	if spec.Affinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Volumes), func(volume corev1.Volume) bool { return volume.Image == nil })
	spec.InitContainers, spec.Containers = withoutProcesses(spec.InitContainers), withoutProcesses(spec.Containers)
	encoded, err := spec.Marshal()
	return string(encoded), err == nil
}

func withoutProcesses(containers []corev1.Container) []corev1.Container {
	containers = slices.Clone(containers)
	for at := range containers {
		c := &containers[at]
		c.Name, c.Command, c.Args, c.Env, c.EnvFrom, c.VolumeMounts = "", nil, nil, nil, nil, nil
	}
	return containers
}

// usesDeviceClass reports whether a DeviceClass provides one of the pod's extended resources.
// NodeResourcesFit then leaves that resource to DynamicResources on some nodes.
func (m *profileCache) usesDeviceClass(pod *corev1.Pod) bool {
	if m.deviceClasses == nil {
		return false
	}
	provided := func(requests corev1.ResourceList) bool {
		for name := range requests {
			if util.IsDRAExtendedResourceName(name) && m.deviceClasses.GetDeviceClass(name) != nil {
				return true
			}
		}
		return false
	}
	requestsOne := func(container corev1.Container) bool { return provided(container.Resources.Requests) }
	return provided(pod.Spec.Overhead) || slices.ContainsFunc(pod.Spec.Containers, requestsOne) || slices.ContainsFunc(pod.Spec.InitContainers, requestsOne)
}
