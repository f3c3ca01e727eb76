package pod

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
)

// A kubelet restarts a container at once, then after pauses that double. A long run resets them.
const (
	firstPause = 10 * time.Second
	maxPause   = 5 * time.Minute
	longRun    = 10 * time.Minute
)

// restarts reports whether a terminated container is to run again. The API server holds us to the same rule.
func (m *machine) restarts(c container) bool {
	code := c.State.Terminated.ExitCode
	if c.role == ephemeral || c.role == initializer && code == 0 {
		return false
	}
	policy := m.pod.Spec.RestartPolicy
	if c.spec.RestartPolicy != nil {
		policy = corev1.RestartPolicy(*c.spec.RestartPolicy)
		for _, rule := range c.spec.RestartPolicyRules {
			if codes := rule.ExitCodes; codes != nil && slices.Contains(codes.Values, code) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
				return true
			}
		}
	}
	return policy != corev1.RestartPolicyNever && (policy != corev1.RestartPolicyOnFailure || code != 0)
}

// backOff restarts a terminated container, now or after a pause.
func (m *machine) backOff(c container, turn anchor) {
	pause := nextPause(c.ContainerStatus)
	c.LastTerminationState = c.State
	// The message is also where the pause is kept.
	pod := fmt.Sprintf("%s_%s(%s)", m.pod.Name, m.pod.Namespace, m.pod.UID)
	c.wait(reasonCrashLoop, fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", pause, c.Name, pod))
	if m.backedOff(c) {
		m.launch(c, turn)
	} else {
		m.warn(c.fieldPath(), "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, pod))
	}
}

// nextPause doubles the pause that came before the run that has just ended.
func nextPause(status *corev1.ContainerStatus) time.Duration {
	ended, before := status.State.Terminated, status.LastTerminationState.Terminated
	if before == nil || ended.FinishedAt.Sub(ended.StartedAt.Time) >= longRun {
		return 0
	}
	waited := ended.StartedAt.Sub(before.FinishedAt.Time) + time.Second
	pause := firstPause
	// The count bounds it, as a gap may also be time in which the simulator was stopped.
	for restarts := int32(1); restarts < status.RestartCount && pause <= waited && pause < maxPause; restarts++ {
		pause *= 2
	}
	return min(pause, maxPause)
}

// backedOff reports whether the pause of a container in CrashLoopBackOff is
// over. A new image ends it, and so does the end of the fault that caused it.
func (m *machine) backedOff(c container) bool {
	ended := c.LastTerminationState.Terminated
	text, _, _ := strings.Cut(strings.TrimPrefix(c.State.Waiting.Message, "back-off "), " ")
	pause, err := time.ParseDuration(text)
	if err != nil || ended == nil {
		return false // Someone else wrote this state.
	}
	_, crashes := m.crash(c)
	mended := strings.HasPrefix(ended.Message, fault.MessagePrefix) && !crashes
	return mended || c.imageChanged() || m.elapsed(anchor{c.Name + "/end", ended.FinishedAt.Time}, pause)
}
