package pod

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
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
	// reasonRestartingAll is also that of the exit.
	reasonRestartingAll = "RestartingAllContainers"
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

// lastExit is how the latest run ended, or nil if there was none or it goes on.
func (c container) lastExit() *corev1.ContainerStateTerminated {
	if c.running() {
		return nil
	}
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}

// removed is true of a container that has run, and that a restart of all containers has taken from the runtime.
func (c container) removed() bool {
	return c.hasRun() && c.State.Waiting != nil && (c.ContainerID == "" || c.State.Waiting.Reason == reasonRestartingAll)
}

// unblocks is true of an init container that lets the next one start.
func (c container) unblocks() bool {
	return c.role == sidecar && c.running() && ptr.Deref(c.Started, true) || c.role == initializer && c.succeeded()
}

func (c container) startAnchor() anchor {
	return anchor{c.Name + "/start", c.State.Running.StartedAt.Time}
}

func (c container) endAnchor() anchor { return anchor{c.Name + "/end", c.lastExit().FinishedAt.Time} }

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

// listContainers adds a waiting status for each container that has none, and leaves each in one state.
func (m *machine) listContainers() {
	for c := range containers(m.pod, &m.status) {
		if c.listed() {
			c.keepOneState(m.usualWait())
			continue
		}
		list := &m.status.InitContainerStatuses
		switch c.role {
		case regular:
			list = &m.status.ContainerStatuses
		case ephemeral:
			list = &m.status.EphemeralContainerStatuses
		}
		*list = append(*list, m.uncreated(c))
	}
}

// keepOneState repairs the status of another writer. The API server accepts any number of states.
func (c container) keepOneState(usualWait string) {
	switch state := c.State; {
	case state.Running != nil:
		c.State = corev1.ContainerState{Running: state.Running}
	case state.Terminated != nil:
		c.State = corev1.ContainerState{Terminated: state.Terminated}
	case state.Waiting == nil:
		c.wait(usualWait, "")
	}
}

// uncreated is the status of a container that the runtime does not have.
func (m *machine) uncreated(c container) corev1.ContainerStatus {
	c.ContainerStatus = &corev1.ContainerStatus{Name: c.spec.Name, Image: c.spec.Image}
	c.wait(m.usualWait(), "")
	if m.inputs.version.Has(kubeletversion.MountStatus) {
		for _, mount := range c.spec.VolumeMounts {
			shown := corev1.VolumeMountStatus{Name: mount.Name, MountPath: mount.MountPath, ReadOnly: mount.ReadOnly}
			if mount.ReadOnly {
				shown.RecursiveReadOnly = new(corev1.RecursiveReadOnlyEnabled)
				if ptr.Deref(mount.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled) == corev1.RecursiveReadOnlyDisabled {
					shown.RecursiveReadOnly = new(corev1.RecursiveReadOnlyDisabled)
				}
			}
			c.VolumeMounts = append(c.VolumeMounts, shown)
		}
	}
	return *c.ContainerStatus
}

// usualWait is the reason of a container that waits for nothing but its turn.
func (m *machine) usualWait() string {
	if len(m.pod.Spec.InitContainers) > 0 {
		return reasonInitializing
	}
	return reasonCreating
}

// wait reports whether it changed the container's state.
func (c container) wait(reason, message string) bool {
	was, is := c.State.Waiting, corev1.ContainerStateWaiting{Reason: reason, Message: message}
	c.enter(corev1.ContainerState{Waiting: &is})
	return was == nil || *was != is
}

// enter sets a container's state, in which it is not ready yet.
func (c container) enter(state corev1.ContainerState) {
	c.State, c.Ready = state, false
	if c.role != ephemeral {
		c.Started = new(state.Running != nil)
	}
}

// any reports whether a listed container is such.
func (m *machine) any(such func(container) bool) bool {
	for c := range containers(m.pod, &m.status) {
		if c.listed() && such(c) {
			return true
		}
	}
	return false
}

// forgetFailures drops the reasons for which containers could not start. A kubelet has those only in memory, and only for what it would start.
func (m *machine) forgetFailures() {
	for c := range containers(m.pod, &m.status) {
		switch {
		case !c.listed() || c.State.Waiting == nil:
		case c.hasRun() && !c.removed():
			c.enter(c.LastTerminationState)
		default:
			c.wait(m.usualWait(), "")
		}
	}
}
