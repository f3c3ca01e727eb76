package pod

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

const (
	idScheme = "simulated://"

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

// advance updates a container that has been allowed to start since turn.
func (m *machine) advance(c container, turn anchor) {
	switch {
	case c.State.Running != nil:
		m.supervise(c)
	case c.State.Terminated != nil:
		if m.restarts(c) {
			m.backOff(c, turn)
		}
	case c.State.Waiting == nil:
		m.launch(c, turn)
	default:
		// A waiting reason that another writer set is left alone.
		switch c.State.Waiting.Reason {
		case reasonCreating, reasonInitializing, reasonPullError, reasonPullBackOff, reasonConfigError, reasonCreateError, reasonNeverPull, reasonInvalidName:
			m.launch(c, turn)
		case reasonCrashLoop:
			if m.backedOff(c) {
				m.launch(c, turn)
			}
		}
	}
}

// launch starts a container that is not running, or has it wait for what it lacks.
func (m *machine) launch(c container, turn anchor) {
	again := c.LastTerminationState.Terminated != nil
	count := c.RestartCount
	if again {
		count++
	}
	run := m.inputs.behavior.Run(c.Name, count)
	pulls := !again || c.ImageID != imageID(c.spec.Image)
	if again && m.isProcess(c) { // Its image id is the runtime's.
		pulls = c.imageChanged() || c.State.Waiting != nil && (c.State.Waiting.Reason == reasonPullError || c.State.Waiting.Reason == reasonPullBackOff)
	}
	c.Image = c.spec.Image
	switch missing := m.inputs.missing[c.Name]; {
	case !again && !m.elapsed(turn, run.StartDelay):
		if c.State.Waiting == nil || c.State.Waiting.Reason != reasonInitializing {
			c.wait(reasonCreating, "")
		}
	case pulls && run.ImagePullFailure:
		m.failPull(c)
	case missing != "":
		if c.wait(reasonConfigError, missing) {
			m.warn(c.fieldPath(), "Failed", "Error: "+missing)
		}
	case m.runsProcess(c) && !m.awaitProcess(c, count):
	default:
		c.RestartCount = count
		var process podruntime.Run
		if m.runsProcess(c) {
			process = m.process(c, count)
		}
		m.start(c, process)
		if end := m.processExit(c); end != nil {
			m.exitProcess(c, *end)
		} else if ended := m.elapsed(c.startAnchor(), run.RunTime); ended && c.role == initializer {
			m.exit(c, exitStatus{code: run.ExitCode, reason: run.ExitReason})
		} else {
			m.probe(c, run, true)
		}
	}
}

func (m *machine) failPull(c container) {
	backOff := fmt.Sprintf("Back-off pulling image %q", c.Image)
	failure := fmt.Sprintf("Failed to pull image %q: simulated failure", c.Image)
	if was := c.State.Waiting; was == nil || was.Message != failure && was.Message != backOff {
		c.wait(reasonPullError, failure)
		m.note(c.fieldPath(), "Pulling", fmt.Sprintf("Pulling image %q", c.Image))
		m.warn(c.fieldPath(), "Failed", failure)
		m.warn(c.fieldPath(), "Failed", "Error: "+reasonPullError)
	} else if c.wait(reasonPullBackOff, backOff) {
		m.note(c.fieldPath(), "BackOff", backOff)
		m.warn(c.fieldPath(), "Failed", "Error: "+reasonPullBackOff)
	}
}

// supervise decides whether a running container exits, restarts or becomes ready.
func (m *machine) supervise(c container) {
	run := m.inputs.behavior.Run(c.Name, c.RestartCount)
	crash, crashes := m.crash(c)
	ended := m.elapsed(c.startAnchor(), run.RunTime)
	exited := m.processExit(c)
	switch rebooted := m.inputs.rebooted(c) || m.lost(c); {
	case rebooted && m.endedBefore(c, run, time.Unix(m.inputs.bootedAt, 0)):
		m.exit(c, exitStatus{code: run.ExitCode, reason: run.ExitReason})
	case rebooted && c.role == ephemeral:
		m.exit(c, lostExit)
	case rebooted:
		m.replace(c, lostExit)
	case c.imageChanged():
		m.restartFor(c, fmt.Sprintf("Container %s definition changed, will be restarted", c.Name))
	case exited != nil:
		m.exitProcess(c, *exited)
	// A container that is still ready has not been hit by the fault yet, so its normal exit came first.
	case ended && (!crashes || c.Ready && run.RunTime > 0):
		m.exit(c, exitStatus{code: run.ExitCode, reason: run.ExitReason})
	case crashes:
		m.exit(c, crash)
	default:
		m.probe(c, run, false)
	}
}

// restartFor stops a running container gracefully and starts it again, and reports whether it has stopped.
func (m *machine) restartFor(c container, message string) bool {
	end := m.terminate(c, m.now.Add(m.gracePeriod()))
	if end != nil {
		m.note(c.fieldPath(), "Killing", message)
		m.replace(c, *end)
	}
	return end != nil
}

// exitProcess records a process's own exit. Under OnFailure, a failed probe restarts it even if it exits with 0.
func (m *machine) exitProcess(c container, end exitStatus) {
	if end.unhealthy && end.code == 0 && c.role == regular && m.restartPolicy(c) == corev1.RestartPolicyOnFailure {
		m.replace(c, end)
	} else {
		m.exit(c, end)
	}
}

// endedBefore reports whether a container that shows as running reached the end of its run time before at.
func (m *machine) endedBefore(c container, run behavior.Run, at time.Time) bool {
	return m.elapsed(c.startAnchor(), run.RunTime) && m.exact(c.startAnchor()).Add(run.RunTime).Before(at)
}

// rebooted reports whether a running container is from an earlier boot.
func (w *inputs) rebooted(c container) bool {
	if w.bootedAt != 0 && !c.hasOurID() {
		return c.State.Running.StartedAt.Unix() <= w.bootedAt // A stage started it, so its id has no mark.
	}
	return !strings.HasSuffix(c.ContainerID, bootMark(w.boot))
}

// markRebootedUnready clears the readiness of containers that a reboot in progress has ended, and
// reports whether there were any. The node controller does this only for a node without heartbeats.
func (m *machine) markRebootedUnready() (lost bool) {
	for c := range containers(m.pod, &m.status) {
		if c.running() && c.Ready && m.inputs.rebooted(c) {
			c.Ready, lost = false, true
		}
	}
	return lost
}

// replace restarts a running container whatever its restart policy. It must not show as
// terminated in between: with restartPolicy Never, the API server would not let it run again.
func (m *machine) replace(c container, end exitStatus) {
	m.exit(c, end)
	c.LastTerminationState = c.State
	m.launch(c, anchor{})
}

// probe sets whether a running container is ready.
func (m *machine) probe(c container, run behavior.Run, justStarted bool) {
	if c.role != regular && c.role != sidecar {
		return
	}
	_, crashes := m.crash(c)
	failing := run.NeverReady || m.failsReadiness(c)
	if failing && (c.Ready || justStarted) {
		m.warn(c.fieldPath(), "Unhealthy", "Readiness probe failed: simulated failure")
	}
	// A container that fails at its start must never count as available, however briefly.
	failsAtStart := crashes || run.RunTime == 0 && run.ExitCode != 0
	c.Ready, c.Started = !failing && !failsAtStart && m.elapsed(c.startAnchor(), run.ReadinessDelay), new(true)
	if m.isProcess(c) {
		probed := m.process(c, c.RestartCount)
		c.Ready, c.Started = c.Ready && probed.Ready, new(probed.Started)
	}
}

// start marks a container as running. process is zero for a simulated one.
func (m *machine) start(c container, process podruntime.Run) {
	scheme := idScheme
	if !process.StartedAt.IsZero() {
		scheme = kubestatus.SandboxIDScheme
	}
	id := fmt.Sprintf("%s%x", scheme, sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", m.pod.UID, c.Name, c.RestartCount)))
	mark := bootMark(m.inputs.boot)
	c.ContainerID, c.ImageID = id[:len(id)-len(mark)]+mark, cmp.Or(process.ImageID, imageID(c.Image))
	c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: m.stampOf(process.StartedAt)}}
	c.Ready, c.Started = false, new(true)
	delete(m.exactTimes, c.startAnchor().name)
	path := c.fieldPath()
	m.note(path, "Pulled", `Container image "`+c.Image+`" already present on machine`)
	m.note(path, "Created", "Container created")
	m.note(path, "Started", "Container started")
}

// exit ends a running container.
func (m *machine) exit(c container, end exitStatus) {
	usual := "Completed"
	if end.code != 0 {
		usual = "Error"
	}
	c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode:    end.code,
		Reason:      cmp.Or(end.reason, usual),
		Message:     end.message,
		StartedAt:   c.State.Running.StartedAt,
		FinishedAt:  m.stampOf(end.at),
		ContainerID: c.ContainerID,
	}}
	// Of an init container, ready means that it succeeded.
	c.Ready, c.Started = c.role == initializer && end.code == 0, new(false)
}

// wait reports whether it changed the container's state.
func (c container) wait(reason, message string) bool {
	was, is := c.State.Waiting, corev1.ContainerStateWaiting{Reason: reason, Message: message}
	c.State, c.Ready, c.Started = corev1.ContainerState{Waiting: &is}, false, new(false)
	return was == nil || *was != is
}

// imageChanged allows for a status from a real runtime, which spells images its own way.
func (c container) imageChanged() bool {
	if !c.hasOurID() {
		return c.Image != "" && !strings.HasPrefix(c.Image, "sha256:") && !strings.Contains(c.Image, strings.Split(c.spec.Image, "@")[0])
	}
	return c.Image != c.spec.Image
}

// hasOurID is false of a container that a Stage or a real kubelet started.
func (c container) hasOurID() bool {
	return strings.HasPrefix(c.ContainerID, idScheme) || kubestatus.InSandbox(*c.ContainerStatus)
}

func imageID(image string) string {
	if strings.Contains(image, "@") {
		return image
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(image)))
}

// bootMark is the suffix of the id of each container that starts in a boot. The id
// is written with the restart, so a reboot restarts a container exactly once, even
// if the simulator restarts. Start times cannot tell this: they are whole seconds.
func bootMark(boot string) string {
	if boot == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(boot))
	return fmt.Sprintf("%x", sum[:8])
}
