package pod

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/admission"
)

// observeResize shows why a resize is not granted, or that it has been. The machine's pod has the granted resources.
func (m *machine) observeResize() {
	if refusal := m.inputs.resizeRejection; refusal == (cause{}) {
		m.removeCondition(corev1.PodResizePending)
	} else {
		if was := findCondition(&m.status, corev1.PodResizePending); was == nil || was.Reason != refusal.reason || was.ObservedGeneration != m.generation() {
			m.warn("", "Resize"+refusal.reason, resizeMessage(refusal.reason, m.inputs.desired, refusal.message))
		}
		m.setCondition(corev1.PodResizePending, conditionValue{true, refusal.reason, refusal.message})
	}
	if !admission.Accepted(m.pod) {
		return
	}
	granted, due := m.podResized(), m.podLevelResized() && m.hasSandbox
	for c := range containers(m.pod, &m.status) {
		if !c.resized() {
			continue
		}
		granted, due = true, due || c.running()
		if c.AllocatedResources = c.spec.Resources.Requests.DeepCopy(); !c.running() {
			m.allocate(c)
		}
	}
	if !granted && !due || m.resizing() {
		return
	}
	m.note("", "ResizeStarted", resizeMessage("started", m.pod, ""))
	if due {
		m.setCondition(corev1.PodResizeInProgress, conditionValue{holds: true})
	} else {
		m.note("", "ResizeCompleted", resizeMessage("completed", m.pod, ""))
	}
}

func (m *machine) resizing() bool { return findCondition(&m.status, corev1.PodResizeInProgress) != nil }

func (c container) resized() bool {
	return c.Resources != nil && admission.Differs(&c.spec.Resources, c.Resources)
}

// podResized finds the resize of a container that has not started, whose own status shows no resources.
func (m *machine) podResized() bool {
	return m.pod.Generation > 1 && m.status.Resources != nil && m.inputs.version.Has(kubeletversion.PodResize) &&
		!maps.EqualFunc(m.status.AllocatedResources, resourcehelper.PodRequests(m.pod, resourcehelper.PodResourcesOptions{}), resource.Quantity.Equal)
}

func (m *machine) podLevelResized() bool {
	spec, shown := m.pod.Spec.Resources, m.status.Resources
	return spec != nil && shown != nil && admission.Differs(spec, admission.PodLevelShown(spec, shown))
}

// resize applies a granted resize to the running containers, once watchers have seen that it is in progress.
func (m *machine) resize() {
	if findCondition(&m.pod.Status, corev1.PodResizeInProgress) == nil {
		return
	}
	for c := range containers(m.pod, &m.status) {
		if !c.running() || !c.resized() {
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
	if !m.any(func(c container) bool { return c.running() && c.resized() }) {
		m.removeCondition(corev1.PodResizeInProgress)
		m.note("", "ResizeCompleted", resizeMessage("completed", m.pod, ""))
	}
}

func (m *machine) allocate(c container) {
	if m.inputs.version.Has(kubeletversion.Resize) {
		c.Resources, c.AllocatedResources = c.spec.Resources.DeepCopy(), c.spec.Resources.Requests.DeepCopy()
	}
}

// showPodResources sets the pod's totals. Those of a running pod are its cgroup's: cpu and memory, with a limit only if nothing in it lacks one.
func (m *machine) showPodResources() {
	if !m.inputs.version.Has(kubeletversion.PodResize) || m.status.Resources != nil && (m.pod.DeletionTimestamp != nil || finished(m.pod)) {
		return
	}
	requests := resourcehelper.PodRequests(m.pod, resourcehelper.PodResourcesOptions{})
	limits := resourcehelper.PodLimits(m.pod, resourcehelper.PodResourcesOptions{})
	m.status.AllocatedResources = requests
	// A kubelet goes by the phase that it last wrote.
	running := m.pod.Status.Phase == corev1.PodRunning
	if !m.inputs.strict && !kubestatus.Finished(m.status.Phase) {
		running = m.status.Phase == corev1.PodRunning
	}
	if m.resizing() && running {
		return
	}
	shown := &corev1.ResourceRequirements{Requests: maps.Clone(requests), Limits: limits}
	if m.status.Resources = shown; !running {
		return
	}
	var own corev1.ResourceRequirements
	if m.pod.Spec.Resources != nil {
		own = *m.pod.Spec.Resources
	}
	outside := func(name corev1.ResourceName, own corev1.ResourceList) bool {
		_, set := own[name]
		return !set && name != corev1.ResourceCPU && name != corev1.ResourceMemory
	}
	maps.DeleteFunc(shown.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool { return outside(name, own.Requests) })
	maps.DeleteFunc(shown.Limits, func(name corev1.ResourceName, _ resource.Quantity) bool {
		_, set := own.Limits[name]
		return outside(name, own.Limits) || !set && m.any(func(c container) bool {
			limit := c.spec.Resources.Limits[name]
			return c.role != ephemeral && limit.IsZero()
		})
	})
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
