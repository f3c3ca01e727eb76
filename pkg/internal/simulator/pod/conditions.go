package pod

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
)

// conditionValue is a condition without its type and times. Reasons and messages are the kubelet's.
type conditionValue struct {
	holds           bool
	reason, message string
}

// ownConditions are those that a kubelet owns, in its order. Other writers' come first.
var ownConditions = []corev1.PodConditionType{
	corev1.PodResizePending, corev1.PodResizeInProgress, corev1.PodReadyToStartContainers, corev1.PodInitialized,
	corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled, corev1.AllContainersRestarting,
}

func othersConditions(conditions []corev1.PodCondition) []corev1.PodCondition {
	return slices.DeleteFunc(conditions, func(condition corev1.PodCondition) bool { return slices.Contains(ownConditions, condition.Type) })
}

// sortAsKubelet orders the lists of a status that is about to be written. Their order alone is no reason for a write.
func sortAsKubelet(status *corev1.PodStatus) {
	slices.SortStableFunc(status.Conditions, func(a, b corev1.PodCondition) int {
		return slices.Index(ownConditions, a.Type) - slices.Index(ownConditions, b.Type)
	})
	byName := func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(status.ContainerStatuses, byName)
	slices.SortFunc(status.EphemeralContainerStatuses, byName)
}

func (m *machine) showsSandbox() bool { return m.inputs.version.Has(kubeletversion.SandboxCondition) }

// decidedPhase is the phase, or the last one if that is known already.
func (m *machine) decidedPhase() corev1.PodPhase { return cmp.Or(m.outcome, m.status.Phase) }

// setConditions derives the conditions that a kubelet owns from the rest of the status.
func (m *machine) setConditions() {
	switch {
	case !m.showsSandbox():
	case m.hasSandbox:
		m.setCondition(corev1.PodReadyToStartContainers, conditionValue{holds: true})
	case m.hadSandbox:
		m.setCondition(corev1.PodReadyToStartContainers, conditionValue{reason: "PodSandboxNotReady", message: stoppedSandbox})
	default:
		m.setCondition(corev1.PodReadyToStartContainers, conditionValue{reason: "PodSandboxNotReady", message: noSandbox})
	}
	containers, over := m.containersReady(), kubestatus.Finished(m.decidedPhase())
	m.setCondition(corev1.PodInitialized, m.initialized())
	m.setCondition(corev1.PodReady, ready(m.pod, &m.status, containers))
	m.setCondition(corev1.ContainersReady, containers)
	m.setCondition(corev1.PodScheduled, conditionValue{holds: true})
	if couldRestartAll(m.pod) {
		var restarting conditionValue
		if over {
			restarting = containers
		} else if m.restartingAll() {
			restarting = conditionValue{true, "RestartAllContainersStarted", "container exited with restart policy rule"}
		}
		m.setCondition(corev1.AllContainersRestarting, restarting).ObservedGeneration = 0
	}
	if kubestatus.Finished(m.status.Phase) {
		m.removeCondition(corev1.PodResizePending)
		m.removeCondition(corev1.PodResizeInProgress)
	}
}

func (m *machine) initialized() conditionValue {
	if m.decidedPhase() == corev1.PodSucceeded {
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
	switch m.decidedPhase() {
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

func (m *machine) setCondition(kind corev1.PodConditionType, wanted conditionValue) *corev1.PodCondition {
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
	current.ObservedGeneration = m.generation()
	return current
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
