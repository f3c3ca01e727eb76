package pod

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// verdict is a condition without its type and times. Reasons and messages are the kubelet's.
type verdict struct {
	holds           bool
	reason, message string
}

// setConditions derives the conditions that a kubelet owns from the rest of status.
func setConditions(pod *corev1.Pod, status *corev1.PodStatus, sandbox Sandbox, at metav1.Time) {
	containers := containersReady(pod, status)
	set := func(kind corev1.PodConditionType, wanted verdict) { setCondition(status, kind, wanted, at) }
	set(corev1.PodReadyToStartContainers, verdict{holds: sandbox.Problem == "" && !terminal(status.Phase), message: sandbox.Problem})
	set(corev1.PodInitialized, initialized(pod, status))
	set(corev1.PodReady, ready(pod, status, containers))
	set(corev1.ContainersReady, containers)
	set(corev1.PodScheduled, verdict{holds: true})
}

func initialized(pod *corev1.Pod, status *corev1.PodStatus) verdict {
	if status.Phase == corev1.PodSucceeded {
		return verdict{holds: true, reason: "PodCompleted"}
	}
	var incomplete []string
	for i := range pod.Spec.InitContainers {
		name := pod.Spec.InitContainers[i].Name
		if container := findContainer(status.InitContainerStatuses, name); container == nil || awaitsStart(container) {
			incomplete = append(incomplete, name)
		}
	}
	if len(incomplete) > 0 {
		return verdict{reason: "ContainersNotInitialized", message: fmt.Sprintf("containers with incomplete status: %s", incomplete)}
	}
	return verdict{holds: true}
}

func containersReady(pod *corev1.Pod, status *corev1.PodStatus) verdict {
	switch status.Phase {
	case corev1.PodSucceeded:
		return verdict{reason: "PodCompleted"}
	case corev1.PodFailed:
		return verdict{reason: "PodFailed"}
	}
	var unready []string
	check := func(statuses []corev1.ContainerStatus, name string) {
		if container := findContainer(statuses, name); container == nil || !container.Ready {
			unready = append(unready, name)
		}
	}
	for i := range pod.Spec.InitContainers {
		if spec := &pod.Spec.InitContainers[i]; isSidecar(spec) {
			check(status.InitContainerStatuses, spec.Name)
		}
	}
	for i := range pod.Spec.Containers {
		check(status.ContainerStatuses, pod.Spec.Containers[i].Name)
	}
	if len(unready) > 0 {
		return verdict{reason: "ContainersNotReady", message: fmt.Sprintf("containers with unready status: %s", unready)}
	}
	return verdict{holds: true}
}

func ready(pod *corev1.Pod, status *corev1.PodStatus, containers verdict) verdict {
	if !containers.holds {
		return containers
	}
	var closed []string
	for _, gate := range pod.Spec.ReadinessGates {
		if condition := findCondition(status, gate.ConditionType); condition == nil {
			closed = append(closed, fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType))
		} else if condition.Status != corev1.ConditionTrue {
			closed = append(closed, fmt.Sprintf(`the status of pod readiness gate %q is not "True", but %s`, gate.ConditionType, condition.Status))
		}
	}
	if len(closed) > 0 {
		return verdict{reason: "ReadinessGatesNotReady", message: strings.Join(closed, ", ")}
	}
	return verdict{holds: true}
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, wanted verdict, at metav1.Time) {
	current := findCondition(status, kind)
	if current == nil {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind})
		current = &status.Conditions[len(status.Conditions)-1]
	}
	value := corev1.ConditionFalse
	if wanted.holds {
		value = corev1.ConditionTrue
	}
	if current.Status != value {
		current.LastTransitionTime = at
	}
	current.Status, current.Reason, current.Message = value, wanted.reason, wanted.message
}

func findCondition(status *corev1.PodStatus, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range status.Conditions {
		if status.Conditions[i].Type == kind {
			return &status.Conditions[i]
		}
	}
	return nil
}
