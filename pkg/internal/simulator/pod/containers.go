package pod

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// The reasons for which a container waits.
const (
	reasonCreating     = "ContainerCreating"
	reasonInitializing = "PodInitializing"
	reasonCrashLoop    = "CrashLoopBackOff"
	reasonPullError    = "ErrImagePull"
	reasonPullBackOff  = "ImagePullBackOff"
	reasonConfigError  = "CreateContainerConfigError"
	reasonCreateError  = "CreateContainerError"
	reasonNeverPull    = "ErrImageNeverPull"
	reasonInvalidName  = "InvalidImageName"
)

type role int

const (
	initializer role = iota
	sidecar
	regular
	ephemeral
)

// container is one container's spec and status. The status is nil until it is listed.
type container struct {
	*corev1.ContainerStatus
	spec *corev1.Container
	role role
}

// containers yields those of pod in the order in which they start, with their entries in status.
func containers(pod *corev1.Pod, status *corev1.PodStatus) iter.Seq[container] {
	return func(yield func(container) bool) {
		for i := range pod.Spec.InitContainers {
			spec, role := &pod.Spec.InitContainers[i], initializer
			if behavior.IsSidecar(spec) {
				role = sidecar
			}
			if !yield(container{findContainer(status.InitContainerStatuses, spec.Name), spec, role}) {
				return
			}
		}
		for i := range pod.Spec.Containers {
			spec := &pod.Spec.Containers[i]
			if !yield(container{findContainer(status.ContainerStatuses, spec.Name), spec, regular}) {
				return
			}
		}
		for i := range pod.Spec.EphemeralContainers {
			spec := (*corev1.Container)(&pod.Spec.EphemeralContainers[i].EphemeralContainerCommon)
			if !yield(container{findContainer(status.EphemeralContainerStatuses, spec.Name), spec, ephemeral}) {
				return
			}
		}
	}
}

func findContainer(statuses []corev1.ContainerStatus, name string) *corev1.ContainerStatus {
	if i := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == name }); i >= 0 {
		return &statuses[i]
	}
	return nil
}

func (c container) listed() bool  { return c.ContainerStatus != nil }
func (c container) running() bool { return c.listed() && c.State.Running != nil }

func (c container) succeeded() bool {
	return c.listed() && c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
}

func (c container) hasRun() bool {
	return c.running() || c.listed() && (c.State.Terminated != nil || c.LastTerminationState.Terminated != nil)
}

// unblocks is true of an init container that lets the next one start.
func (c container) unblocks() bool {
	starting := c.running() && kubestatus.InSandbox(*c.ContainerStatus) && !ptr.Deref(c.Started, false)
	return c.role == sidecar && c.running() && !starting || c.role == initializer && c.succeeded()
}

func (c container) startAnchor() anchor {
	return anchor{c.Name + "/start", c.State.Running.StartedAt.Time}
}

func (c container) fieldPath() string {
	list := "initContainers"
	switch c.role {
	case regular:
		list = "containers"
	case ephemeral:
		list = "ephemeralContainers"
	}
	return "spec." + list + "{" + c.Name + "}"
}

// listContainers adds a waiting status for each container that has none.
func (m *machine) listContainers() {
	reason := reasonCreating
	if len(m.pod.Spec.InitContainers) > 0 {
		reason = reasonInitializing
	}
	for c := range containers(m.pod, &m.status) {
		if c.listed() {
			continue
		}
		c.ContainerStatus = &corev1.ContainerStatus{Name: c.spec.Name, Image: c.spec.Image, Started: new(false)}
		c.wait(reason, "")
		c.allocate()
		list := &m.status.InitContainerStatuses
		switch c.role {
		case regular:
			list = &m.status.ContainerStatuses
		case ephemeral:
			list = &m.status.EphemeralContainerStatuses
		}
		*list = append(*list, *c.ContainerStatus)
	}
}

// runContainers advances each container that may start, and then updates the phase.
func (m *machine) runContainers() {
	// Sidecars that are being stopped must not restart.
	if m.inputs.processes == nil || !kubestatus.Finished(m.phase()) {
		m.advanceAll()
	}
	switch phase := m.phase(); {
	case kubestatus.Finished(phase):
		if m.stopProcesses() {
			m.status.Phase = phase
			m.stopAll(exitStatus{})
		}
	case phase != corev1.PodPending:
		m.status.Phase = phase
	}
}

func (m *machine) advanceAll() {
	turn := anchor{"sandbox", m.stamp.Time}
	if was := findCondition(&m.status, corev1.PodReadyToStartContainers); was != nil && was.Status == corev1.ConditionTrue {
		turn.stamp = was.LastTransitionTime.Time
	}
	sandboxReady, begun, blocked := turn, m.begun(), false
	for c := range containers(m.pod, &m.status) {
		switch {
		case c.role == ephemeral:
			m.advance(c, sandboxReady)
		case c.role == initializer && begun:
			if !c.hasRun() { // Another writer made the pod run.
				m.start(c, podruntime.Run{})
				m.exit(c, exitStatus{})
			}
		case blocked && !c.hasRun():
		default:
			m.advance(c, turn)
			switch {
			case c.role == regular || begun:
			case !c.unblocks():
				blocked = true
			case c.role == sidecar:
				turn = c.startAnchor()
			default:
				turn = anchor{c.Name + "/end", c.State.Terminated.FinishedAt.Time}
			}
		}
	}
}

func (m *machine) anyHasRun() bool {
	for c := range containers(m.pod, &m.status) {
		if c.hasRun() {
			return true
		}
	}
	return false
}

// begun is true once the pod is past its init containers.
func (m *machine) begun() bool {
	for c := range containers(m.pod, &m.status) {
		if c.role == regular && c.hasRun() {
			return true
		}
	}
	return m.status.Phase == corev1.PodRunning
}

func (m *machine) phase() corev1.PodPhase {
	var waiting, alive, failed bool
	for c := range containers(m.pod, &m.status) {
		over := c.State.Terminated != nil && !m.restarts(c)
		switch {
		case c.role == initializer && over && !c.succeeded():
			return corev1.PodFailed
		case c.role != regular:
		case !c.hasRun():
			waiting = true
		case !over:
			alive = true
		case !c.succeeded():
			failed = true
		}
	}
	switch {
	case waiting:
		return corev1.PodPending
	case alive:
		return corev1.PodRunning
	case failed:
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}
