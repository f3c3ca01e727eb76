// Package pod simulates the pods bound to managed nodes, by writing the status that a kubelet would.
package pod

import (
	"maps"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// cause is a kubelet's reason and message for a refusal. The zero value is none.
type cause struct{ reason, message string }

// sandbox is the setup of a pod's network and volumes.
type sandbox struct {
	// hostIPs and podIPs are for a pod that shows none yet.
	hostIPs, podIPs []netip.Addr
	// problem, if set, says why no container can start.
	problem cause
	// pending is true until volumes are attached, and the runtime has made the sandbox of a pod with processes.
	pending bool
}

func (s sandbox) ready() bool { return !s.pending && s.problem == cause{} }

// inputs are everything that decides a pod's next status, besides the pod and the time.
type inputs struct {
	behavior behavior.Pod
	faults   []fault.Type
	sandbox  sandbox
	version  kubeletversion.Minor
	// strict shows each status that a kubelet goes through, where the default writes only the last.
	strict bool
	// stored is true if the API server has all that it keeps of the status at which the last step paused.
	stored bool
	// boot is the node's boot id. A container that started under another one has ended.
	boot     string
	bootedAt int64
	// down is true while the node does nothing for the pod but delete it.
	down bool
	// networkDown, unless empty, says why nothing can start in the pod.
	networkDown string
	// rejection says why the node does not admit the pod, and resizeRejection why it does not grant the resources of desired.
	rejection, resizeRejection cause
	desired                    *corev1.Pod
	// resizeGranted is true in the step that follows the grant.
	resizeGranted bool
	// missing says, by container, which ConfigMap or Secret its environment lacks.
	missing map[string]string
	// hasImage is nil if the node has every image.
	hasImage func(image string) bool
	orders   orders
	memory
	// processes is nil if all containers are simulated.
	processes *processes
}

// memory is what one step leaves for the next, besides the status. It is lost when the simulator restarts.
type memory struct {
	exactTimes exactTimes
	// standing are the events about states that last, which are recorded once.
	standing []event
}

// step is a pod's next status.
type step struct {
	status corev1.PodStatus
	// wake is when the status changes by itself, or zero.
	wake   time.Time
	events []event
	memory
	// requests are the processes to start or stop, by container.
	requests map[string]podruntime.WantedRun
	// paused is true if there is more to do once the status is written.
	paused bool
	// pulled are the images that the node has gained.
	pulled []string
}

// machine is the pod's state machine while it computes one step.
type machine struct {
	step
	pod    *corev1.Pod
	inputs inputs
	now    time.Time
	// stamp is now as the API stores it.
	stamp metav1.Time
	// hasSandbox is true while containers can start, and hadSandbox from then on.
	hasSandbox, hadSandbox bool
	// outcome is the pod's last phase, if that is decided. Conditions show it while containers still stop.
	outcome corev1.PodPhase
	// exited names the containers that have ended in this step.
	exited []string
}

// next returns the status that pod should have next, which is its current one if nothing is due.
func next(pod *corev1.Pod, inputs inputs, now time.Time) step {
	pod = inputs.version.Sees(pod)
	if pod.Spec.ActiveDeadlineSeconds != nil && inputs.processes == nil {
		return nextWithDeadline(pod, inputs, now)
	}
	return stepAt(pod, inputs, now)
}

// stepAt makes one step. A container changes state once in a step, so that watchers
// see each state. Only an init container starts and ends in one, unless that is strict.
func stepAt(pod *corev1.Pod, inputs inputs, now time.Time) step {
	m := &machine{
		step: step{status: *pod.Status.DeepCopy(), memory: memory{exactTimes: maps.Clone(inputs.exactTimes)}},
		pod:  pod, inputs: inputs, now: now, stamp: metav1.NewTime(now.Truncate(time.Second)),
	}
	m.hasSandbox, m.hadSandbox = inputs.hasSandbox(pod), hadSandbox(pod)
	switch {
	case finished(pod):
		if !m.any(container.running) {
			return m.step
		}
		m.listContainers()
		m.end(ending{at: m.since("ended"), grace: gracePeriod(m.pod), phase: pod.Status.Phase})
	case pod.DeletionTimestamp == nil && inputs.down:
		return m.step
	case pod.DeletionTimestamp == nil && inputs.rejection != cause{}:
		m.reject()
		return m.step
	default:
		m.accept()
		m.proceed()
	}
	m.derive()
	if kubestatus.Finished(m.status.Phase) && !m.any(container.running) {
		m.wake = time.Time{}
	}
	return m.step
}

// proceed is a kubelet's sync: it reports what has happened, and then acts on that.
func (m *machine) proceed() {
	if stop, forced := m.forcedEnding(); forced {
		m.end(stop)
		return
	}
	m.observe()
	switch {
	case m.endIfDone():
	case m.inputs.networkDown != "":
		m.report(event{corev1.EventTypeWarning, "", "NetworkNotReady", "network is not ready: " + m.inputs.networkDown})
	case !m.pauses():
		m.act()
		m.endIfDone()
	}
}

// pauses reports whether the status must be written before anything else happens.
func (m *machine) pauses() bool {
	if !m.inputs.strict || m.inputs.stored {
		return false
	}
	m.derive()
	m.paused = !equality.Semantic.DeepEqual(&m.status, &m.pod.Status)
	return m.paused
}

// derive sets the parts of the status that follow from the containers.
func (m *machine) derive() {
	m.showPodResources()
	m.setConditions()
	m.status.ObservedGeneration = m.generation()
}

// generation is the one that the status reports as observed.
func (m *machine) generation() int64 {
	if !m.inputs.version.Has(kubeletversion.ObservedGeneration) {
		return 0
	}
	return m.pod.Generation
}

// reject replaces all that a kubelet owns in the status.
func (m *machine) reject() {
	refusal, was := m.inputs.rejection, m.status
	m.status = corev1.PodStatus{
		Phase: corev1.PodFailed, Reason: refusal.reason, Message: "Pod was rejected: " + refusal.message,
		QOSClass: was.QOSClass, StartTime: was.StartTime, ObservedGeneration: m.generation(), Conditions: othersConditions(was.Conditions),
		ResourceClaimStatuses: was.ResourceClaimStatuses, ExtendedResourceClaimStatus: was.ExtendedResourceClaimStatus,
		NodeAllocatableResourceClaimStatuses: was.NodeAllocatableResourceClaimStatuses,
	}
	if was.StartTime == nil {
		m.status.StartTime = &m.stamp
	}
	m.warn("", refusal.reason, refusal.message)
}

// accept records what a kubelet reports before it does anything for a pod.
func (m *machine) accept() {
	status, hostIPs := &m.status, m.inputs.sandbox.hostIPs
	if status.StartTime == nil {
		status.StartTime = &m.stamp
	}
	if status.HostIP == "" && len(hostIPs) > 0 {
		status.HostIP = hostIPs[0].String()
		if m.inputs.version.Has(kubeletversion.HostIPs) {
			for _, addr := range hostIPs {
				status.HostIPs = append(status.HostIPs, corev1.HostIP{IP: addr.String()})
			}
		}
	}
	if m.pod.Spec.HostNetwork {
		m.setPodIPs(hostIPs)
	}
	// A command may read the addresses in the step that gives them.
	m.inputs.behavior = m.inputs.behavior.WithStatus(status)
	m.listContainers()
}

func finished(pod *corev1.Pod) bool { return kubestatus.Finished(pod.Status.Phase) }
