// Package kubestatus has helpers that read the status of nodes, pods and events.
package kubestatus

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// NodeReady is also false for a node whose state is unknown.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// Finished reports whether a pod in that phase will never run again.
func Finished(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// PodReady reads only the pod's condition, and not its node's.
func PodReady(pod *corev1.Pod) bool {
	return PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// PodCondition returns the zero value if the pod has no condition of that type.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// LastSeen returns when an event last occurred, from the fields of either events API.
func LastSeen(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time
	case !event.EventTime.IsZero():
		return event.EventTime.Time
	}
	return event.CreationTimestamp.Time
}

// EventCount returns how often an event has occurred, from the fields of either events API.
func EventCount(event *corev1.Event) int {
	if event.Series != nil {
		return max(int(event.Series.Count), 1)
	}
	return max(int(event.Count), 1)
}
