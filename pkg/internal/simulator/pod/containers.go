package pod

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	reasonCreating     = "ContainerCreating"
	reasonInitializing = "PodInitializing"
	// exitTerminated is the exit code of a program that SIGTERM ended.
	exitTerminated = 143
)

// listContainers adds a waiting status for each container that has none.
func listContainers(pod *corev1.Pod, status *corev1.PodStatus) {
	reason := reasonCreating
	if len(pod.Spec.InitContainers) > 0 {
		reason = reasonInitializing
	}
	list := func(statuses []corev1.ContainerStatus, containers []corev1.Container) []corev1.ContainerStatus {
		for i := range containers {
			if container := &containers[i]; findContainer(statuses, container.Name) == nil {
				statuses = append(statuses, corev1.ContainerStatus{
					Name:    container.Name,
					Image:   container.Image,
					Started: new(false),
					State:   corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}},
				})
			}
		}
		return statuses
	}
	status.InitContainerStatuses = list(status.InitContainerStatuses, pod.Spec.InitContainers)
	status.ContainerStatuses = list(status.ContainerStatuses, pod.Spec.Containers)
}

// startContainers starts the listed containers that wait for it. Init containers
// other than sidecars also finish. A state that someone else wrote is kept.
func startContainers(pod *corev1.Pod, status *corev1.PodStatus, boot string, at metav1.Time) {
	for i := range pod.Spec.InitContainers {
		spec := &pod.Spec.InitContainers[i]
		if container := findContainer(status.InitContainerStatuses, spec.Name); awaitsStart(container) {
			start(pod, container, boot, at)
			if !isSidecar(spec) {
				stop(container, 0, at)
				container.Ready = true // For an init container this means that it succeeded.
			}
		}
	}
	for i := range status.ContainerStatuses {
		if container := &status.ContainerStatuses[i]; awaitsStart(container) {
			start(pod, container, boot, at)
		}
	}
}

func stopContainers(status *corev1.PodStatus, exitCode int32, at metav1.Time) {
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses} {
		for i := range containers {
			if containers[i].State.Running != nil {
				stop(&containers[i], exitCode, at)
			}
		}
	}
}

func awaitsStart(container *corev1.ContainerStatus) bool {
	waiting := container.State.Waiting
	return waiting != nil && (waiting.Reason == reasonCreating || waiting.Reason == reasonInitializing)
}

func start(pod *corev1.Pod, container *corev1.ContainerStatus, boot string, at metav1.Time) {
	container.ContainerID = fmt.Sprintf("simulated://%x", sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", pod.UID, container.Name, container.RestartCount)))
	mark := bootMark(boot)
	container.ContainerID = container.ContainerID[:len(container.ContainerID)-len(mark)] + mark
	container.ImageID = container.Image
	if !strings.Contains(container.Image, "@") {
		container.ImageID = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(container.Image)))
	}
	container.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}}
	container.Ready, container.Started = true, new(true)
}

// stop ends a running container.
func stop(container *corev1.ContainerStatus, exitCode int32, at metav1.Time) {
	reason := "Completed"
	if exitCode != 0 {
		reason = "Error"
	}
	container.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode:    exitCode,
		Reason:      reason,
		StartedAt:   container.State.Running.StartedAt,
		FinishedAt:  at,
		ContainerID: container.ContainerID,
	}}
	container.Ready, container.Started = false, new(false)
}

func isSidecar(container *corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func findContainer(statuses []corev1.ContainerStatus, name string) *corev1.ContainerStatus {
	if i := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == name }); i >= 0 {
		return &statuses[i]
	}
	return nil
}
