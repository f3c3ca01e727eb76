package pod

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

const (
	exitKilled     = 137 // SIGKILL
	exitTerminated = 143 // SIGTERM
	// exitUnknown is what a runtime reports of a container that a reboot ended.
	exitUnknown = 255
)

// exitStatus is how a container exits. An empty reason is the usual one for the code.
type exitStatus struct {
	code            int32
	reason, message string
	// at is zero for now.
	at time.Time
	// unhealthy is true of a process that was stopped because a probe or hook failed.
	unhealthy bool
}

// observe shows what has happened without the kubelet's doing: exits, the results of probes, and edits.
func (m *machine) observe() {
	if was := findCondition(&m.status, corev1.PodReadyToStartContainers); !m.hasSandbox && was != nil && was.Status == corev1.ConditionTrue {
		m.forgetFailures()
	}
	for c := range containers(m.pod, &m.status) {
		if c.running() {
			m.supervise(c)
		} else if !c.hasRun() || c.removed() {
			c.Image = c.spec.Image
		}
	}
	m.observeResize()
}

// supervise decides whether a running container exits or becomes ready.
func (m *machine) supervise(c container) {
	run := m.inputs.behavior.Run(c.Name, c.RestartCount)
	crash, crashes := m.crash(c)
	switch exited := m.processExit(c); {
	case m.inputs.rebooted(c):
		m.exit(c, m.exitAtReboot(c, run))
	case m.mustReplace(c):
	case exited != nil:
		m.exit(c, *exited)
	// A container that is still ready has not been hit by the fault yet, so its normal exit came first.
	case m.elapsed(c.startAnchor(), run.RunTime) && (!crashes || c.Ready && run.RunTime > 0):
		m.exit(c, exitStatus{code: run.ExitCode, reason: run.ExitReason})
	case crashes:
		m.exit(c, crash)
	case slices.Contains(m.inputs.orders.outOfMemory, c.ContainerID):
		m.exit(c, exitStatus{code: exitKilled, reason: "OOMKilled"})
	default:
		m.probe(c, run, false)
	}
}

func (m *machine) exitAtReboot(c container, run behavior.Run) exitStatus {
	boot := time.Unix(m.inputs.bootedAt, 0)
	if own, ends := m.ownExit(c, run); ends && own.at.Before(boot) {
		return own
	}
	return lostExit
}

// ownExit returns how and when a running container ends if it is left alone.
func (m *machine) ownExit(c container, run behavior.Run) (end exitStatus, ends bool) {
	if run.RunTime >= behavior.Forever {
		return end, false
	}
	return exitStatus{code: run.ExitCode, reason: run.ExitReason, at: m.exact(c.startAnchor()).Add(run.RunTime)}, true
}

// exit ends a running container.
func (m *machine) exit(c container, end exitStatus) {
	usual := "Completed"
	if end.code != 0 {
		usual = "Error"
	}
	c.enter(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode:    end.code,
		Reason:      cmp.Or(end.reason, usual),
		Message:     end.message,
		StartedAt:   c.State.Running.StartedAt,
		FinishedAt:  m.stampOf(end.at),
		ContainerID: c.ContainerID,
	}})
	// Of an init container, ready means that it succeeded.
	c.Ready = c.role == initializer && end.code == 0
	m.exited = append(m.exited, c.Name)
}

// active is true of a container that has run in the pod's present sandbox.
func (m *machine) active(c container) bool {
	return c.hasRun() && !c.removed() && !m.inputs.rebooted(c)
}

// begun is true once the pod is past its init containers.
func (m *machine) begun() bool {
	return m.any(func(c container) bool { return c.role == regular && m.active(c) }) || m.madeToRun()
}

// madeToRun is true if another writer has set the phase to Running.
func (m *machine) madeToRun() bool {
	return m.status.Phase == corev1.PodRunning && !m.any(func(c container) bool { return c.role == regular && c.hasRun() })
}

// phase follows from the containers. With final, none of them restarts.
func (m *machine) phase(final bool) corev1.PodPhase {
	var (
		pending, running, failed bool
		newest                   container
	)
	for c := range containers(m.pod, &m.status) {
		if c.role != ephemeral && m.active(c) {
			newest = c
		}
		end := c.lastExit()
		restarts := end != nil && (c.State.Waiting != nil || m.restarts(c))
		switch {
		case c.role == ephemeral:
		case c.running():
			running = true
			pending = pending || c.role == initializer || c.role == sidecar && !ptr.Deref(c.Started, true) && !m.begun()
		case end == nil:
			pending = true
		case c.role == initializer && end.ExitCode != 0 && !restarts:
			return corev1.PodFailed
		case c.role == regular:
			running, failed = running || restarts && !final, failed || end.ExitCode != 0
		}
	}
	// A kubelet counts a sidecar with no startup probe as started only in its next sync.
	pending = pending || newest.role == sidecar && newest.running() && newest.spec.StartupProbe == nil
	switch {
	case pending && (final || !m.madeToRun()):
		return corev1.PodPending
	case running || pending:
		return corev1.PodRunning
	case failed:
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}
