// Package pod simulates the pods bound to managed nodes, by writing the status that a kubelet would.
package pod

import (
	"maps"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// cause is a kubelet's reason and message for a refusal. The zero value is none.
type cause struct{ reason, message string }

// sandbox is the network setup of a pod.
type sandbox struct {
	// hostIPs and podIPs are for a pod that shows none yet.
	hostIPs, podIPs []netip.Addr
	// problem, if set, says why no container can start.
	problem cause
	// pending is true until the runtime has made the sandbox of a pod with processes.
	pending bool
}

func (s sandbox) ready() bool { return !s.pending && s.problem == cause{} }

// inputs are everything that decides a pod's next status, besides the pod and the time.
type inputs struct {
	behavior behavior.Pod
	faults   []fault.Type
	sandbox  sandbox
	// boot is the node's boot id. A container that started under another one restarts.
	boot     string
	bootedAt int64
	// down is true while the node is not Ready.
	down bool
	// rejection says why the node does not admit the pod, and resizeRejection why it does not grant its resize.
	rejection, resizeRejection cause
	// missing says, by container, which ConfigMap or Secret its environment lacks.
	missing    map[string]string
	exactTimes exactTimes
	// processes is nil if all containers are simulated.
	processes *processes
}

// exactTimes are the precise times behind the whole-second timestamps of a status.
// Without them, as after a restart of the simulator, a delay ends up to a second early.
type exactTimes map[string]time.Time

// step is a pod's next status.
type step struct {
	status corev1.PodStatus
	// wake is when the status changes by itself, or zero.
	wake       time.Time
	events     []event
	exactTimes exactTimes
	// requests are the processes to start or stop, by container.
	requests map[string]podruntime.WantedRun
}

// machine is the pod's state machine while it computes one step.
type machine struct {
	step
	pod    *corev1.Pod
	inputs inputs
	now    time.Time
	// stamp is now as the API stores it.
	stamp metav1.Time
}

// next returns the status that pod should have next, which is its current one if nothing is due.
func next(pod *corev1.Pod, inputs inputs, now time.Time) step {
	if pod.Spec.ActiveDeadlineSeconds != nil && inputs.processes == nil {
		return nextWithDeadline(pod, inputs, now)
	}
	return stepAt(pod, inputs, now)
}

// stepAt makes one step. A container changes state once in a step, so that
// watchers see each state; only an init container starts and ends in one.
func stepAt(pod *corev1.Pod, inputs inputs, now time.Time) step {
	m := &machine{
		step: step{status: *pod.Status.DeepCopy(), exactTimes: maps.Clone(inputs.exactTimes)},
		pod:  pod, inputs: inputs, now: now, stamp: metav1.NewTime(now.Truncate(time.Second)),
	}
	switch {
	case finished(pod):
		if !m.stopLeftovers() {
			return m.step
		}
	case pod.DeletionTimestamp != nil:
		m.stopForDeletion()
	case inputs.down:
		if m.markRebootedUnready() {
			m.setConditions()
		}
		return m.step
	case inputs.rejection != cause{}:
		m.reject()
		return m.step
	default:
		m.accept()
		// The containers of a sandbox that was lost must not go on showing as ready.
		if !m.stopForDeadline() && (inputs.sandbox.ready() || inputs.sandbox.pending && m.anyHasRun()) {
			m.runContainers()
		}
	}
	m.setConditions()
	m.status.ObservedGeneration = pod.Generation
	if kubestatus.Finished(m.status.Phase) {
		m.wake = time.Time{}
	}
	return m.step
}

func (m *machine) reject() {
	refusal := m.inputs.rejection
	m.status.Phase, m.status.Reason, m.status.Message = corev1.PodFailed, refusal.reason, "Pod was rejected: "+refusal.message
	m.status.StartTime, m.status.ObservedGeneration = &m.stamp, m.pod.Generation
	m.warn("", refusal.reason, refusal.message)
}

// accept records what a kubelet reports before any container runs.
func (m *machine) accept() {
	status, sandbox := &m.status, m.inputs.sandbox
	if status.StartTime == nil {
		status.StartTime = &m.stamp
	}
	if status.HostIP == "" && len(sandbox.hostIPs) > 0 {
		for _, addr := range sandbox.hostIPs {
			status.HostIPs = append(status.HostIPs, corev1.HostIP{IP: addr.String()})
		}
		status.HostIP = status.HostIPs[0].IP
	}
	if status.PodIP == "" && len(sandbox.podIPs) > 0 {
		for _, addr := range sandbox.podIPs {
			status.PodIPs = append(status.PodIPs, corev1.PodIP{IP: addr.String()})
		}
		status.PodIP = status.PodIPs[0].IP
	}
	// Containers start in the step that gives the addresses.
	m.inputs.behavior = m.inputs.behavior.WithStatus(status)
	m.listContainers()
	m.resize()
	if was := findCondition(status, corev1.PodReadyToStartContainers); sandbox.problem != (cause{}) && (was == nil || was.Message != sandbox.problem.message) {
		m.warn("", sandbox.problem.reason, sandbox.problem.message)
	}
}

// anchor is a timestamp in the status from which a delay counts, with its key in exactTimes.
type anchor struct {
	name  string
	stamp time.Time
}

// elapsed reports whether delay has passed since from. If not, it asks to be woken then.
func (m *machine) elapsed(from anchor, delay time.Duration) bool {
	if delay <= 0 || delay >= behavior.Forever {
		return delay <= 0
	}
	due := m.exact(from).Add(delay)
	if m.now.Before(due) {
		m.wake = earlier(m.wake, due)
		return false
	}
	return true
}

// exact returns the precise time behind an anchor's whole second, if it is known.
func (m *machine) exact(from anchor) time.Time {
	if exact, known := m.exactTimes[from.name]; known && exact.Unix() == from.stamp.Unix() {
		return exact
	}
	if from.stamp.Unix() != m.now.Unix() {
		return from.stamp
	}
	if m.exactTimes == nil {
		m.exactTimes = exactTimes{}
	}
	m.exactTimes[from.name] = m.now
	return m.now
}

// earlier takes zero for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func finished(pod *corev1.Pod) bool { return kubestatus.Finished(pod.Status.Phase) }

// admitted is true once a kubelet has accepted pod.
func admitted(pod *corev1.Pod) bool {
	return pod.Status.StartTime != nil || pod.Status.Phase == corev1.PodRunning
}
