package pod

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// deletedAt is when the deletion was asked for. The timestamp is the end of the grace period.
func deletedAt(pod *corev1.Pod) time.Time {
	return pod.DeletionTimestamp.Add(-seconds(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)))
}

func (m *machine) stopForDeletion() {
	if !m.shutDown(anchor{"deletion", deletedAt(m.pod)}, 0, seconds(ptr.Deref(m.pod.DeletionGracePeriodSeconds, 0))) {
		return
	}
	m.status.Phase = corev1.PodSucceeded
	for c := range containers(m.pod, &m.status) {
		if c.role == regular && !c.succeeded() {
			m.status.Phase = corev1.PodFailed
		}
	}
}

// stopForDeadline reports whether the pod's activeDeadlineSeconds have passed.
func (m *machine) stopForDeadline() bool {
	if m.pod.Spec.ActiveDeadlineSeconds == nil {
		return false
	}
	started, deadline := anchor{"start", m.status.StartTime.Time}, seconds(*m.pod.Spec.ActiveDeadlineSeconds)
	if !m.elapsed(started, deadline) {
		return false
	}
	if m.shutDown(started, deadline, m.gracePeriod()) {
		m.status.Phase, m.status.Reason = corev1.PodFailed, "DeadlineExceeded"
		m.status.Message = "Pod was active on the node longer than the specified deadline"
		m.note("", m.status.Reason, m.status.Message)
	}
	return true
}

// shutDown stops containers that were signalled at offset after from, and reports whether
// all have stopped. Sidecars stop last, and no container outlasts the grace period.
func (m *machine) shutDown(from anchor, offset, grace time.Duration) bool {
	// stop reports whether c has stopped, given how long after the others it was signalled.
	stop := func(c container, after time.Duration) bool {
		if m.isProcess(c) {
			return m.stopProcess(c, m.exact(from).Add(offset+grace))
		}
		run := m.inputs.behavior.Run(c.Name, c.RestartCount)
		takes, end := after+run.ShutdownTime, exitStatus{code: exitTerminated}
		if takes > grace {
			takes, end = grace, exitStatus{code: exitKilled}
		}
		switch {
		case (run.ShutdownTime == 0 || m.elapsed(from, offset+takes)) && !m.endedBefore(c, run, from.stamp.Add(offset+takes)):
			m.note(c.fieldPath(), "Killing", "Stopping container "+c.Name)
			m.exit(c, end)
		case m.elapsed(c.startAnchor(), run.RunTime):
			m.exit(c, exitStatus{code: run.ExitCode, reason: run.ExitReason})
		}
		return !c.running()
	}
	stopped, othersTook := true, time.Duration(0)
	for c := range containers(m.pod, &m.status) {
		if c.role == sidecar || !c.listed() {
			continue
		}
		if c.running() && !stop(c, 0) {
			stopped = false
		} else if ended := c.State.Terminated; ended != nil {
			othersTook = max(othersTook, ended.FinishedAt.Sub(from.stamp.Add(offset)))
		}
	}
	if !stopped {
		return false
	}
	sidecars := slices.Collect(containers(m.pod, &m.status))
	// A process is signalled only once the sidecars after it have stopped, as a kubelet does it.
	if m.inputs.processes != nil {
		slices.Reverse(sidecars)
	}
	for _, c := range sidecars {
		if c.role == sidecar && c.running() && (!stopped && m.isProcess(c) || !stop(c, min(othersTook, grace))) {
			stopped = false
		}
	}
	if stopped {
		m.stopAll(exitStatus{})
	}
	return stopped
}

// stopAll ends the containers of a finished pod. One that waits to restart shows its last exit again.
func (m *machine) stopAll(end exitStatus) {
	for c := range containers(m.pod, &m.status) {
		switch {
		case c.running():
			m.note(c.fieldPath(), "Killing", "Stopping container "+c.Name)
			m.exit(c, end)
		case c.hasRun() && c.State.Terminated == nil:
			c.State, c.LastTerminationState = c.LastTerminationState, corev1.ContainerState{}
		}
	}
}

// stopLeftovers stops the containers of a pod whose phase someone else made terminal, and reports whether any ran.
func (m *machine) stopLeftovers() bool {
	for c := range containers(m.pod, &m.status) {
		if !c.running() {
			continue
		}
		if m.status.Phase == corev1.PodSucceeded {
			m.stopAll(exitStatus{})
		} else {
			m.stopAll(exitStatus{code: exitTerminated})
		}
		return true
	}
	return false
}

func seconds(count int64) time.Duration {
	return time.Duration(min(max(count, 0), math.MaxInt32)) * time.Second
}
