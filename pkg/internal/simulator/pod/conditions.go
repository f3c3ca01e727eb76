package pod

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// conditionValue is a condition without its type and times. Reasons and messages are the kubelet's.
type conditionValue struct {
	holds           bool
	reason, message string
}

// setConditions derives the conditions that a kubelet owns from the rest of the status.
func (m *machine) setConditions() {
	over, problem := kubestatus.Finished(m.status.Phase), m.inputs.sandbox.problem.message
	sandbox := conditionValue{holds: true}
	if over || !m.inputs.sandbox.ready() {
		sandbox = conditionValue{reason: "PodSandboxNotReady", message: problem}
	}
	containers := m.containersReady()
	m.setCondition(corev1.PodReadyToStartContainers, sandbox)
	m.setCondition(corev1.PodInitialized, m.initialized())
	m.setCondition(corev1.PodReady, ready(m.pod, &m.status, containers))
	m.setCondition(corev1.ContainersReady, containers)
	m.setCondition(corev1.PodScheduled, conditionValue{holds: true})
	if over {
		m.removeCondition(corev1.PodResizePending)
	}
}

func (m *machine) initialized() conditionValue {
	if m.status.Phase == corev1.PodSucceeded {
		return conditionValue{holds: true, reason: "PodCompleted"}
	}
	if was := findCondition(&m.status, corev1.PodInitialized); was != nil && was.Status == corev1.ConditionTrue || m.begun() {
		return conditionValue{holds: true}
	}
	var incomplete []string
	for c := range containers(m.pod, &m.status) {
		if (c.role == initializer || c.role == sidecar) && !c.unblocks() {
			incomplete = append(incomplete, c.spec.Name)
		}
	}
	if len(incomplete) > 0 {
		return conditionValue{reason: "ContainersNotInitialized", message: fmt.Sprintf("containers with incomplete status: %s", incomplete)}
	}
	return conditionValue{holds: true}
}

func (m *machine) containersReady() conditionValue {
	switch m.status.Phase {
	case corev1.PodSucceeded:
		return conditionValue{reason: "PodCompleted"}
	case corev1.PodFailed:
		return conditionValue{reason: "PodFailed"}
	}
	var unready []string
	for c := range containers(m.pod, &m.status) {
		if (c.role == sidecar || c.role == regular) && (!c.listed() || !c.Ready) {
			unready = append(unready, c.spec.Name)
		}
	}
	if len(unready) > 0 {
		return conditionValue{reason: "ContainersNotReady", message: fmt.Sprintf("containers with unready status: %s", unready)}
	}
	return conditionValue{holds: true}
}

func ready(pod *corev1.Pod, status *corev1.PodStatus, containers conditionValue) conditionValue {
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
		return conditionValue{reason: "ReadinessGatesNotReady", message: strings.Join(closed, ", ")}
	}
	return conditionValue{holds: true}
}

func (m *machine) setCondition(kind corev1.PodConditionType, wanted conditionValue) {
	status := &m.status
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
		current.LastTransitionTime = m.stamp
	}
	current.Status, current.Reason, current.Message = value, wanted.reason, wanted.message
	current.ObservedGeneration = m.pod.Generation
}

func (m *machine) removeCondition(kind corev1.PodConditionType) {
	m.status.Conditions = slices.DeleteFunc(m.status.Conditions, func(condition corev1.PodCondition) bool { return condition.Type == kind })
}

func findCondition(status *corev1.PodStatus, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range status.Conditions {
		if status.Conditions[i].Type == kind {
			return &status.Conditions[i]
		}
	}
	return nil
}
