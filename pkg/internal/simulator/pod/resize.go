package pod

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/admission"
)

// observeResize shows why a resize is not granted, or that it has been. The machine's pod has the granted resources.
func (m *machine) observeResize() {
	if refusal := m.inputs.resizeRejection; refusal == (cause{}) {
		m.removeCondition(corev1.PodResizePending)
	} else {
		reason := corev1.PodReasonDeferred
		if refusal.reason == corev1.PodReasonInfeasible {
			reason = refusal.reason
		}
		was := kubestatus.PodCondition(m.pod, corev1.PodResizePending)
		if is := m.setCondition(corev1.PodResizePending, conditionValue{true, reason, refusal.message}); *is != was {
			is.LastProbeTime = m.stamp
		}
		if was.Reason != reason || was.ObservedGeneration != m.generation() {
			m.warn("", "Resize"+reason, resizeMessage(refusal.reason, m.inputs.desired, refusal.message))
		}
	}
	if !admission.Accepted(m.pod) {
		return
	}
	granted, due := m.inputs.resizeGranted, m.podLevelResized() && m.hasSandbox
	for c := range containers(m.pod, &m.status) {
		if !c.resized() {
			continue
		}
		// A kubelet does not count the resize of an init container as in progress.
		later := c.running() && c.role != initializer
		granted, due = true, due || later
		if c.AllocatedResources = c.spec.Resources.Requests.DeepCopy(); !later {
			m.allocate(c)
		}
	}
	if !granted && !due || m.resizing() {
		return
	}
	m.note("", "ResizeStarted", resizeMessage("started", m.pod, ""))
	if due {
		m.setCondition(corev1.PodResizeInProgress, conditionValue{holds: true}).LastProbeTime = m.stamp
	} else {
		m.note("", "ResizeCompleted", resizeMessage("completed", m.pod, ""))
	}
}

func (m *machine) resizing() bool { return findCondition(&m.status, corev1.PodResizeInProgress) != nil }

func (c container) resized() bool {
	return c.Resources != nil && admission.Differs(&c.spec.Resources, c.Resources)
}

func (m *machine) podLevelResized() bool {
	spec, shown := m.pod.Spec.Resources, m.status.Resources
	return spec != nil && shown != nil && admission.Differs(spec, admission.PodLevelShown(spec, shown))
}

// resize applies a granted resize to the running containers, once watchers have seen that it is in progress.
func (m *machine) resize() {
	due := func(c container) bool { return c.running() && c.resized() }
	// The pod's own resources change only once it has initialized.
	if findCondition(&m.pod.Status, corev1.PodResizeInProgress) == nil || m.pod.Spec.Resources != nil && !m.begun() && !m.any(due) {
		return
	}
	for c := range containers(m.pod, &m.status) {
		if !due(c) {
			continue
		}
		if slices.ContainsFunc(c.spec.ResizePolicy, func(policy corev1.ContainerResizePolicy) bool {
			was, is, name := c.Resources, c.spec.Resources, policy.ResourceName
			return policy.RestartPolicy == corev1.RestartContainer && (!was.Requests[name].Equal(is.Requests[name]) || !was.Limits[name].Equal(is.Limits[name]))
		}) {
			m.replace(c, fmt.Sprintf("Container %s resize requires restart", c.Name))
		} else {
			m.allocate(c)
		}
	}
	if !m.any(due) {
		m.removeCondition(corev1.PodResizeInProgress)
		m.note("", "ResizeCompleted", resizeMessage("completed", m.pod, ""))
	}
}

func (m *machine) allocate(c container) {
	if m.inputs.version.Has(kubeletversion.Resize) {
		c.Resources, c.AllocatedResources = c.spec.Resources.DeepCopy(), c.spec.Resources.Requests.DeepCopy()
	}
}

// resizeMessage is that of a kubelet's events, which give the resources as JSON.
func resizeMessage(state string, pod *corev1.Pod, problem string) string {
	type entry struct {
		Name      string                      `json:"name"`
		Resources corev1.ResourceRequirements `json:"resources"`
	}
	entries := func(containers []corev1.Container) (list []entry) {
		for _, c := range containers {
			list = append(list, entry{c.Name, c.Resources})
		}
		return list
	}
	text, _ := json.Marshal(struct { // Nothing in it can fail to encode.
		InitContainers []entry `json:"initContainers,omitempty"`
		Containers     []entry `json:"containers"`
		Generation     int64   `json:"generation"`
		Error          string  `json:"error,omitempty"`
	}{entries(pod.Spec.InitContainers), entries(pod.Spec.Containers), pod.Generation, problem})
	return fmt.Sprintf("Pod resize %s: %s", state, text)
}
