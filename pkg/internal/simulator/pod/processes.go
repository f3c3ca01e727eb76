package pod

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// processes are the inputs of a pod that has containers which really run.
type processes struct {
	runs func(image string) bool
	podruntime.State
}

// lostExit is how a container ends whose process went away with its node or the daemon.
var lostExit = exitStatus{code: exitUnknown, reason: "Unknown"}

// runsProcess reports whether a container's next run is a process.
func (m *machine) runsProcess(c container) bool {
	return m.inputs.processes != nil && m.inputs.processes.runs(c.spec.Image)
}

// isProcess reports whether a container's current run is a process.
func (m *machine) isProcess(c container) bool {
	return m.inputs.processes != nil && kubestatus.InSandbox(*c.ContainerStatus)
}

// process returns what the runtime knows of one run of a container, which may be nothing.
func (m *machine) process(c container, attempt int32) (run podruntime.Run) {
	if m.inputs.processes != nil && m.inputs.processes.Containers[c.Name].Attempt == attempt {
		run = m.inputs.processes.Containers[c.Name]
	}
	return run
}

// lost reports whether a container shows as running, and lacks the process that it should have.
// That is so after a restart of the daemon, and in a cluster that was made from a snapshot.
func (m *machine) lost(c container) bool {
	if m.isProcess(c) {
		return m.process(c, c.RestartCount).StartedAt.IsZero()
	}
	return m.runsProcess(c)
}

// processExit returns how the process of a running container ended, or nil.
func (m *machine) processExit(c container) *exitStatus {
	end := m.process(c, c.RestartCount).Exit
	if end == nil || !m.isProcess(c) {
		return nil
	}
	return &exitStatus{code: end.Code, reason: end.Reason, message: end.Message, at: end.At, unhealthy: end.Unhealthy}
}

// awaitProcess asks the runtime for a run, and reports whether that has started.
func (m *machine) awaitProcess(c container, attempt int32) bool {
	run := m.process(c, attempt)
	switch waiting := run.Waiting; {
	case !run.StartedAt.IsZero():
		return true
	case waiting.Reason != "":
		if c.wait(waiting.Reason, waiting.Message) {
			m.warn(c.fieldPath(), "Failed", "Error: "+waiting.Message)
		}
	default:
		c.wait(m.usualWait(), "")
	}
	m.request(c, podruntime.WantedRun{Attempt: attempt})
	return false
}

func (m *machine) request(c container, run podruntime.WantedRun) {
	if m.requests == nil {
		m.requests = map[string]podruntime.WantedRun{}
	}
	m.requests[c.Name] = run
}

// wanted returns the processes that pod should have, once it has the status of a step that made these requests.
func (w *inputs) wanted(pod *corev1.Pod, requests map[string]podruntime.WantedRun) podruntime.Wanted {
	wanted := podruntime.Wanted{Sandbox: pod.Status.PodIP != "" && (!finished(pod) || len(requests) > 0), Containers: map[string]podruntime.WantedRun{}}
	for c := range containers(pod, &pod.Status) {
		if run, requested := requests[c.spec.Name]; requested {
			wanted.Containers[c.Name] = run
		} else if c.running() && kubestatus.InSandbox(*c.ContainerStatus) && !w.rebooted(c) && w.processes.Containers[c.Name].Attempt == c.RestartCount &&
			!w.processes.Containers[c.Name].StartedAt.IsZero() {
			wanted.Containers[c.Name] = podruntime.WantedRun{Attempt: c.RestartCount}
		}
	}
	return wanted
}
