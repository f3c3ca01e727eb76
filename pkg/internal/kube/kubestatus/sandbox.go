package kubestatus

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// SandboxIDScheme starts the id of a container that really runs, because of --run-image.
const SandboxIDScheme = "sandbox://"

// InSandbox reports whether a container's latest run was a real process.
func InSandbox(container corev1.ContainerStatus) bool {
	return strings.HasPrefix(container.ContainerID, SandboxIDScheme)
}

// PodInSandbox reports whether any container of a pod is, or was, a real process.
func PodInSandbox(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, InSandbox) || slices.ContainsFunc(pod.Status.InitContainerStatuses, InSandbox)
}
