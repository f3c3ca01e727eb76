package pod

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// A kubelet restarts a container immediately, then with exponential backoff. A long run resets the backoff.
const (
	initialBackoff    = 10 * time.Second
	maxBackoff        = 5 * time.Minute
	backoffResetAfter = 10 * time.Minute
	// maxLevel is the first level at which the backoff is maxBackoff.
	maxLevel = 6
	// markOffset is where the backoffMark is among the digits of an id.
	markOffset = 40
)

// matchingRule returns the action of a container's first restart rule that matches an exit code, or "".
func (c container) matchingRule(code int32) corev1.ContainerRestartRuleAction {
	for _, rule := range c.spec.RestartPolicyRules {
		if codes := rule.ExitCodes; codes != nil && slices.Contains(codes.Values, code) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
			return rule.Action
		}
	}
	return ""
}

// restarts reports whether a container that has ended is to run again.
func (m *machine) restarts(c container) bool {
	return c.role != ephemeral && (c.role != initializer || c.lastExit().ExitCode != 0) && m.mayRestart(c)
}

// mayRestart reports whether the API server lets a container that has ended run again.
func (m *machine) mayRestart(c container) bool {
	code, policy := c.lastExit().ExitCode, m.restartPolicy(c)
	return c.matchingRule(code) != "" || policy != corev1.RestartPolicyNever && (policy != corev1.RestartPolicyOnFailure || code != 0)
}

func (m *machine) restartPolicy(c container) corev1.RestartPolicy {
	if c.spec.RestartPolicy != nil {
		return corev1.RestartPolicy(*c.spec.RestartPolicy)
	}
	return m.pod.Spec.RestartPolicy
}

// backoffMark stores, in the id of a run, how often its container has backed off. A kubelet
// keeps that by image and resources, so the mark has their hash, and a change resets it.
func backoffMark(c container, level int) string {
	if level == 0 {
		return ""
	}
	sum := fnv.New32a()
	_, _ = fmt.Fprint(sum, c.spec.Image, c.spec.Resources.String()) // A hash takes every write.
	return fmt.Sprintf("%d%07x", level, sum.Sum32()>>4)
}

// level is 0 if a container that has ended restarts at once, 1 for initialBackoff, and so on.
func (m *machine) level(c container) int {
	_, digits, _ := strings.Cut(c.ContainerID, "://")
	ended := c.lastExit()
	if len(digits) <= markOffset || m.inputs.rebooted(c) || ended.FinishedAt.Sub(ended.StartedAt.Time) > backoffResetAfter {
		return 0
	}
	if level := int(digits[markOffset]) - '0'; level > 0 && level <= maxLevel && strings.HasPrefix(digits[markOffset:], backoffMark(c, level)) {
		return level
	}
	return 0
}

// nextLevel is that of a container's next run.
func (m *machine) nextLevel(c container) int {
	if c.lastExit() == nil || c.removed() || m.forgotten(c) {
		return 0
	}
	return min(m.level(c)+1, maxLevel)
}

// forgotten is true after a reboot of each init container but the first. A kubelet has removed their last runs before it comes to them.
func (m *machine) forgotten(c container) bool {
	return (c.role == initializer || c.role == sidecar) && c.Name != m.pod.Spec.InitContainers[0].Name && m.inputs.rebooted(c)
}

func (m *machine) backoff(c container) time.Duration {
	if level := m.level(c); level > 0 {
		return min(initialBackoff<<(level-1), maxBackoff)
	}
	return 0
}

// backOff restarts a terminated container, now or after a pause.
func (m *machine) backOff(c container, turn anchor) {
	due := m.backedOff(c)
	if !due {
		m.report(event{corev1.EventTypeWarning, c.fieldPath(), "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, m.describePod())})
	}
	// A kubelet goes on showing an init container that succeeded, even if it is a sidecar.
	if !due && c.role == sidecar && c.succeeded() {
		return
	}
	c.LastTerminationState = c.State
	c.wait(reasonCrashLoop, fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", m.backoff(c), c.Name, m.describePod()))
	if due {
		m.launch(c, turn)
	}
}

// backedOff reports whether the backoff of a container that has ended is over. Clearing the fault that caused it ends it.
func (m *machine) backedOff(c container) bool {
	_, crashes := m.crash(c)
	return strings.HasPrefix(c.lastExit().Message, fault.MessagePrefix) && !crashes || m.elapsed(c.endAnchor(), m.backoff(c))
}

// mustReplace reports whether a container that shows as running restarts whatever its restart policy.
func (m *machine) mustReplace(c container) bool {
	end := m.processExit(c)
	// Under OnFailure, a failed probe restarts a container even if it exits with 0.
	unhealthy := end != nil && end.unhealthy && end.code == 0 && c.role == regular && m.restartPolicy(c) == corev1.RestartPolicyOnFailure
	_, stopping := m.exactTimes[c.Name+"/replace"]
	return unhealthy || stopping || m.lost(c) && c.role != ephemeral || c.hasNewImage()
}

// hasNewImage is false of the containers that a kubelet leaves running when their image changes.
func (c container) hasNewImage() bool {
	return (c.role == regular || c.role == sidecar && ptr.Deref(c.Started, true)) && c.imageChanged()
}

func (m *machine) replaceIfDue(c container) {
	switch {
	case m.lost(c) && c.role == ephemeral:
		m.exit(c, lostExit)
	case c.hasNewImage() && c.role == sidecar:
		m.replace(c, fmt.Sprintf("Init container %s definition changed", c.Name))
	case c.hasNewImage():
		m.replace(c, fmt.Sprintf("Container %s definition changed, will be restarted", c.Name))
	case m.mustReplace(c):
		m.replace(c, "")
	}
}

// replace stops a running container gracefully and starts it again. It must not show as
// terminated in between: with restartPolicy Never, the API server would not let it run again.
func (m *machine) replace(c container, message string) {
	from := m.since(c.Name + "/replace")
	if message != "" {
		m.report(event{corev1.EventTypeNormal, c.fieldPath(), "Killing", message})
	}
	end, known := m.stopOf(c, from, from, gracePeriod(m.pod))
	if !known || !m.reached(end.at) {
		return
	}
	delete(m.exactTimes, c.Name+"/replace")
	// A kubelet begins a backoff only if it finds an earlier exit.
	level := 0
	if c.LastTerminationState.Terminated != nil {
		level = 1
	}
	m.exit(c, end)
	ended, before := c.State, c.LastTerminationState
	c.LastTerminationState = ended
	m.launchAt(c, anchor{}, level)
	if waiting := c.State.Waiting; waiting != nil && waiting.Reason != m.usualWait() && !m.mayRestart(c) {
		c.State, c.LastTerminationState = ended, before
	}
}

// rerun runs an init container again after a reboot.
func (m *machine) rerun(c container, turn anchor) {
	if m.mayRestart(c) || couldRestartAll(m.pod) {
		c.LastTerminationState = c.State
		m.launch(c, turn)
		return
	}
	// The API server would not let it run again, so only its new exit shows.
	run, count := m.inputs.behavior.Run(c.Name, c.RestartCount), c.RestartCount
	// Nor could a failed pull show.
	run.ImagePullFailure = false
	m.pull(container{c.DeepCopy(), c.spec, c.role}, run)
	var process podruntime.Run
	if m.runsProcess(c) || !m.forgotten(c) {
		count++
	}
	if m.runsProcess(c) {
		m.request(c, podruntime.WantedRun{Attempt: count})
		process = m.process(c, count)
	}
	if m.runsProcess(c) && process.Exit == nil || !m.runsProcess(c) && !m.elapsed(turn, run.RunTime) {
		return
	}
	level := m.nextLevel(c)
	c.LastTerminationState, c.RestartCount = c.State, count
	m.start(c, process, level)
	end := exitStatus{code: run.ExitCode, reason: run.ExitReason}
	if m.runsProcess(c) {
		end = *m.processExit(c)
	}
	m.exit(c, end)
}
