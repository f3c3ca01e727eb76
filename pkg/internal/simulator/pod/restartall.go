package pod

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// restartAllPause keeps a container that exits at once from restarting its pod without end. No backoff applies, and a kubelet takes about this long.
const restartAllPause = time.Second

func couldRestartAll(pod *corev1.Pod) bool {
	for c := range containers(pod, &pod.Status) {
		if slices.ContainsFunc(c.spec.RestartPolicyRules, func(rule corev1.ContainerRestartRule) bool {
			return rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers
		}) {
			return true
		}
	}
	return false
}

// restartingAll is true from the exit that a RestartAllContainers rule matches until all containers are removed.
func (m *machine) restartingAll() bool {
	return m.any(func(c container) bool {
		return c.State.Terminated != nil && c.matchingRule(c.State.Terminated.ExitCode) == corev1.ContainerRestartRuleActionRestartAllContainers
	})
}

// restartAll reports whether a restart of all containers is under way, so that none may start yet.
func (m *machine) restartAll() bool {
	was := findCondition(&m.pod.Status, corev1.AllContainersRestarting)
	if m.restartingAll() {
		// Watchers see the condition before the containers go.
		if was != nil && was.Status == corev1.ConditionTrue {
			m.removeAll(m.exact(anchor{"restart-all", was.LastTransitionTime.Time}))
		}
		return true
	}
	justRemoved := func(c container) bool { return c.State.Waiting != nil && c.State.Waiting.Reason == reasonRestartingAll }
	if !m.any(justRemoved) {
		return false
	}
	if !m.reached(m.since("removed").Add(restartAllPause)) {
		return true
	}
	delete(m.exactTimes, "removed")
	for c := range containers(m.pod, &m.status) {
		if justRemoved(c) {
			m.uncreate(c)
		}
	}
	return false
}

// removeAll kills the containers with no grace period, and then takes them from the runtime.
func (m *machine) removeAll(from time.Time) {
	stopped := true
	for c := range containers(m.pod, &m.status) {
		if c.running() && c.role != ephemeral {
			m.report(event{corev1.EventTypeNormal, c.fieldPath(), "Killing", "killing"})
			end, known := m.stopOf(c, from, from, 0)
			stopped = known && m.reached(end.at) && stopped
		}
	}
	if !stopped {
		return
	}
	const message = "The container is removed because RestartAllContainers in place"
	for c := range containers(m.pod, &m.status) {
		was := c.State
		if c.role == ephemeral {
			continue
		}
		if was.Terminated == nil {
			m.uncreate(c)
		}
		if was.Waiting == nil {
			c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reasonRestartingAll, Message: message}}
			c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: exitKilled, Reason: reasonRestartingAll, Message: message}
			c.RestartCount++
		}
	}
}

// uncreate leaves only a container's history in its status.
func (m *machine) uncreate(c container) {
	status := m.uncreated(c)
	status.RestartCount, status.LastTerminationState = c.RestartCount, c.LastTerminationState
	*c.ContainerStatus = status
}
