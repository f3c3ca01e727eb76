package pod

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// minimumGrace is what a kubelet leaves a container after the stop signal, however long it waited to send that.
const minimumGrace = 2 * time.Second

// ending is why and when all of a pod's containers are stopped.
type ending struct {
	at    time.Time
	grace time.Duration
	// phase is empty if the containers' exits decide it.
	phase corev1.PodPhase
	cause
	// disruption, unless empty, is the message of the DisruptionTarget condition that the pod ends with.
	disruption string
}

// deletedAt is when the deletion was asked for. The timestamp is the end of the grace period.
func deletedAt(pod *corev1.Pod) time.Time {
	return pod.DeletionTimestamp.Add(-seconds(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)))
}

func gracePeriod(pod *corev1.Pod) time.Duration {
	return seconds(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
}

// forcedEnding returns the first of the pod's deletion, its deadline and its eviction by the node.
func (m *machine) forcedEnding() (stop ending, forced bool) {
	consider := func(other ending) {
		if !forced || other.at.Before(stop.at) {
			stop, forced = other, true
		}
	}
	if deadline := m.pod.Spec.ActiveDeadlineSeconds; deadline != nil {
		// A deadline that an edit puts in the past counts from the edit.
		due := later(m.exact(anchor{"start", m.status.StartTime.Time}).Add(seconds(*deadline)), m.since(fmt.Sprint("deadline ", *deadline)))
		if m.reached(due) {
			consider(ending{at: due, grace: gracePeriod(m.pod), phase: corev1.PodFailed,
				cause: cause{"DeadlineExceeded", "Pod was active on the node longer than the specified deadline"}})
		}
	}
	if eviction := m.inputs.orders.eviction; eviction != nil {
		consider(*eviction)
	}
	if m.pod.DeletionTimestamp != nil {
		// The API server's clock may be ahead of ours.
		at := earlier(m.exact(anchor{"deletion", deletedAt(m.pod)}), m.since("seen deleted"))
		grace := seconds(ptr.Deref(m.pod.DeletionGracePeriodSeconds, 0))
		consider(ending{at: at, grace: grace})
		stop.grace = min(stop.grace, at.Add(grace).Sub(stop.at))
		m.forgetFailures()
	}
	switch {
	case stop.disruption != "":
		m.report(event{corev1.EventTypeWarning, "", stop.reason, stop.message})
	case stop.reason != "":
		m.report(event{corev1.EventTypeNormal, "", stop.reason, stop.message})
	}
	return stop, forced
}

// endIfDone sets the phase. It reports whether the pod's work is over, and then stops what is left of it.
func (m *machine) endIfDone() bool {
	phase, stop := m.phase(false), ending{grace: gracePeriod(m.pod)}
	if kubestatus.Finished(phase) {
		stop.phase = phase
	} else if m.status.Phase = phase; m.inputs.networkDown != "" || m.restartingAll() ||
		m.any(func(c container) bool { return c.role == regular && (c.State.Terminated == nil || m.restarts(c)) }) {
		return false
	}
	for c := range containers(m.pod, &m.status) {
		if c.State.Terminated != nil && (c.role == regular || c.role == initializer) {
			stop.at = later(stop.at, m.exact(c.endAnchor()))
		}
	}
	stop.at = earlier(stop.at, m.now)
	m.end(stop)
	return true
}

// end stops the containers. As under a kubelet, their exits show only once all have stopped, along with the last phase.
func (m *machine) end(stop ending) {
	if stop.disruption == "" {
		m.outcome = stop.phase
	}
	if m.pauses() || !m.stopAll(stop) {
		return
	}
	m.hasSandbox = false
	if !finished(m.pod) {
		m.status.Phase, m.status.Reason, m.status.Message = cmp.Or(stop.phase, m.phase(true)), stop.reason, stop.message
	}
	// The conditions of a pod that never got to run stay as they were.
	if m.status.Phase == corev1.PodPending {
		m.status.Phase, m.outcome = corev1.PodFailed, corev1.PodPending
	}
	if stop.disruption != "" {
		m.setCondition(corev1.DisruptionTarget, conditionValue{true, corev1.PodReasonTerminationByKubelet, stop.disruption})
	}
	m.abandonUnstarted()
}

// stopAll reports whether all containers have stopped. Sidecars are signalled last, each once those after it have stopped.
func (m *machine) stopAll(stop ending) bool {
	running := slices.Collect(containers(m.pod, &m.status))
	running = slices.DeleteFunc(running, func(c container) bool { return !c.running() })
	slices.Reverse(running)
	// An ephemeral container, or an init container that runs to its end, holds up no sidecar.
	turn, last, allKnown := stop.at, stop.at, true
	ends := make([]exitStatus, len(running))
	for i, c := range running {
		own := stop.at
		if c.role == sidecar {
			own = turn
		}
		known := !own.IsZero()
		if known {
			ends[i], known = m.stopOf(c, stop.at, own, stop.grace)
		}
		if !known || !ends[i].at.Before(stop.at) {
			m.report(event{corev1.EventTypeNormal, c.fieldPath(), "Killing", "Stopping container " + c.Name})
		}
		last, allKnown = later(last, ends[i].at), allKnown && known
		if c.role != regular && c.role != sidecar {
			continue
		}
		if !known {
			turn = time.Time{}
		} else if !turn.IsZero() {
			turn = later(turn, ends[i].at)
		}
	}
	if !allKnown || !m.reached(last) {
		return false
	}
	for i, c := range running {
		m.exit(c, ends[i])
	}
	return true
}

// stopOf returns how a running container ends if its grace period begins at from, and it may be
// signalled at turn. The exit may lie ahead. That of a process is known only once it has happened.
func (m *machine) stopOf(c container, from, turn time.Time, grace time.Duration) (end exitStatus, known bool) {
	run, deadline := m.inputs.behavior.Run(c.Name, c.RestartCount), from.Add(grace)
	switch exited := m.processExit(c); {
	case m.inputs.rebooted(c):
		return m.exitAtReboot(c, run), true
	case m.lost(c):
		return lostExit, true
	case exited != nil:
		return *exited, true
	case m.isProcess(c):
		if m.reached(earlier(turn, deadline)) {
			m.request(c, podruntime.WantedRun{Attempt: c.RestartCount, StopBy: deadline})
		}
		return end, false
	}
	if hooks := c.spec.Lifecycle; hooks != nil && hooks.PreStop != nil && hooks.PreStop.Sleep != nil {
		turn = later(turn, from.Add(seconds(hooks.PreStop.Sleep.Seconds)))
	}
	signal := earlier(turn, deadline)
	end = exitStatus{code: exitTerminated, at: signal.Add(run.ShutdownTime)}
	if kill := later(deadline, signal.Add(minimumGrace)); end.at.After(kill) {
		end = exitStatus{code: exitKilled, at: kill}
	}
	if own, ends := m.ownExit(c, run); ends && own.at.Before(end.at) {
		return own, true
	}
	return end, true
}

// abandonUnstarted ends the containers of a finished pod that wait, except those whose turn had not come.
func (m *machine) abandonUnstarted() {
	initialized, reached := true, 0
	for c := range containers(m.pod, &m.pod.Status) {
		if c.role == initializer || c.role == sidecar {
			initialized = c.unblocks()
		}
	}
	initialized = initialized || m.any(func(c container) bool { return c.role == regular && c.hasRun() })
	for i, spec := range m.pod.Spec.InitContainers {
		if (container{ContainerStatus: findContainer(m.status.InitContainerStatuses, spec.Name)}).hasRun() {
			reached = i
		}
	}
	index := 0
	for c := range containers(m.pod, &m.status) {
		due := c.role == regular && initialized || (c.role == initializer || c.role == sidecar) && index <= reached
		if index++; due && c.listed() && c.State.Terminated == nil {
			c.enter(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				ExitCode: exitKilled, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
			}})
		}
	}
}
