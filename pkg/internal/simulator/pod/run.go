package pod

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

const idScheme = "simulated://"

// act starts and restarts the containers whose turn it is.
func (m *machine) act() {
	if !m.makeSandbox() || m.restartAll() {
		return
	}
	m.resize()
	turn := anchor{"sandbox", m.status.StartTime.Time}
	if was := findCondition(&m.status, corev1.PodReadyToStartContainers); was != nil && was.Status == corev1.ConditionTrue {
		turn.stamp = was.LastTransitionTime.Time
	} else if m.showsSandbox() {
		turn.stamp = m.stamp.Time
	}
	sandboxReady, begun, blocked := turn, m.begun(), false
	for c := range containers(m.pod, &m.status) {
		id := c.ContainerID
		switch {
		case c.role == ephemeral:
			m.advance(c, sandboxReady)
		case c.role == initializer && begun:
			if !c.hasRun() { // Another writer made the pod run.
				m.start(c, podruntime.Run{}, 0)
				m.exit(c, exitStatus{})
			}
		case !blocked || m.active(c):
			m.advance(c, turn)
		}
		if begun || c.role == regular || c.role == ephemeral {
			continue
		}
		switch blocked = !c.unblocks() || !m.active(c) || m.inputs.strict && c.ContainerID != id; {
		case blocked:
		case c.role == sidecar:
			turn = c.startAnchor()
		default:
			turn = c.endAnchor()
		}
	}
}

// advance updates a container that has been allowed to start since turn.
func (m *machine) advance(c container, turn anchor) {
	switch waiting := c.State.Waiting; {
	case c.running():
		m.replaceIfDue(c)
	case c.role == initializer && c.succeeded() && m.inputs.rebooted(c):
		m.rerun(c, turn)
	case c.State.Terminated != nil:
		if m.restarts(c) && (!slices.Contains(m.exited, c.Name) || m.inputs.rebooted(c)) {
			m.backOff(c, turn)
		}
	case waiting.Reason == reasonCrashLoop:
		// Another writer's state is left alone, as is a reason that is not listed below.
		if c.hasOurID() && c.hasRun() && m.backedOff(c) {
			m.launch(c, turn)
		}
	case slices.Contains([]string{
		reasonCreating, reasonInitializing, reasonPullError, reasonPullBackOff, reasonConfigError, reasonCreateError, reasonNeverPull, reasonInvalidName,
	}, waiting.Reason):
		m.launch(c, turn)
	}
}

// launch starts a container that is not running, or has it wait for what it lacks.
func (m *machine) launch(c container, turn anchor) { m.launchAt(c, turn, m.nextLevel(c)) }

// launchAt is launch for a run that has the given level of backoff.
func (m *machine) launchAt(c container, turn anchor, level int) {
	last, count := c.LastTerminationState.Terminated, c.RestartCount
	if last != nil && last.Reason != reasonRestartingAll {
		count++
	}
	run := m.inputs.behavior.Run(c.Name, count)
	switch {
	case last == nil && !m.elapsed(turn, run.StartDelay):
		c.wait(m.usualWait(), "")
	case !m.pull(c, run) || !m.configure(c):
	case m.runsProcess(c) && !m.awaitProcess(c, count):
	default:
		c.RestartCount = count
		var process podruntime.Run
		if m.runsProcess(c) {
			process = m.process(c, count)
		}
		m.start(c, process, level)
		if end := m.processExit(c); end != nil && !m.mustReplace(c) {
			m.exit(c, *end)
		} else if ended := m.elapsed(c.startAnchor(), run.RunTime); ended && c.role == initializer && !m.inputs.strict {
			m.exit(c, exitStatus{code: run.ExitCode, reason: run.ExitReason})
		} else {
			m.probe(c, run, true)
		}
	}
}

// configure reports whether a container's configuration is valid. If not, it has the container wait.
func (m *machine) configure(c container) bool {
	own, shared := cmp.Or(c.spec.SecurityContext, &corev1.SecurityContext{}), cmp.Or(m.pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	problem := m.inputs.missing[c.Name]
	nonRoot, user := cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), cmp.Or(own.RunAsUser, shared.RunAsUser)
	if problem == "" && nonRoot != nil && *nonRoot && user != nil && *user == 0 {
		problem = fmt.Sprintf("container's runAsUser breaks non-root policy (pod: %q, container: %s)", m.describePod(), c.Name)
	}
	if problem != "" && c.wait(reasonConfigError, problem) {
		m.warn(c.fieldPath(), "Failed", "Error: "+problem)
	}
	// The next try finds the image on the node.
	if problem != "" && len(m.pulled) > 0 && len(m.events) > 0 {
		m.wake = earlier(m.wake, m.now.Add(retryInterval))
	}
	return problem == ""
}

// describePod names the pod as a kubelet's messages do.
func (m *machine) describePod() string {
	return fmt.Sprintf("%s_%s(%s)", m.pod.Name, m.pod.Namespace, m.pod.UID)
}

// start marks a container as running. process is zero for a simulated one.
func (m *machine) start(c container, process podruntime.Run, level int) {
	scheme := idScheme
	if !process.StartedAt.IsZero() {
		scheme = kubestatus.SandboxIDScheme
	}
	id := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", m.pod.UID, c.Name, c.RestartCount)))
	c.ContainerID = scheme + withMarks(id, backoffMark(c, level), bootMark(m.inputs.boot))
	c.Image, c.ImageID = c.spec.Image, cmp.Or(process.ImageID, imageID(c.spec.Image))
	c.enter(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: m.stampOf(process.StartedAt)}})
	m.allocate(c)
	for name := range m.exactTimes {
		if strings.HasPrefix(name, c.Name+"/") {
			delete(m.exactTimes, name)
		}
	}
	m.note(c.fieldPath(), "Created", "Container created")
	m.note(c.fieldPath(), "Started", "Container started")
}

// withMarks overwrites the end of an id with a backoffMark and a bootMark. Either may be empty.
func withMarks(id, backoff, boot string) string {
	return id[:markOffset] + backoff + id[markOffset+len(backoff):len(id)-len(boot)] + boot
}

// hasOurID is false of a container that a Stage or a real kubelet started.
func (c container) hasOurID() bool {
	return strings.HasPrefix(c.ContainerID, idScheme) || kubestatus.InSandbox(*c.ContainerStatus)
}
