package pod

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
)

// A kubelet restarts a container immediately, then with exponential backoff. A long run resets the backoff.
const (
	initialBackoff    = 10 * time.Second
	maxBackoff        = 5 * time.Minute
	backoffResetAfter = 10 * time.Minute
)

// restarts reports whether a terminated container is to run again. The API server enforces the same rule.
func (m *machine) restarts(c container) bool {
	code := c.State.Terminated.ExitCode
	if c.role == ephemeral || c.role == initializer && code == 0 {
		return false
	}
	policy := m.restartPolicy(c)
	if c.spec.RestartPolicy != nil {
		for _, rule := range c.spec.RestartPolicyRules {
			if codes := rule.ExitCodes; codes != nil && slices.Contains(codes.Values, code) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
				return true
			}
		}
	}
	return policy != corev1.RestartPolicyNever && (policy != corev1.RestartPolicyOnFailure || code != 0)
}

func (m *machine) restartPolicy(c container) corev1.RestartPolicy {
	if c.spec.RestartPolicy != nil {
		return corev1.RestartPolicy(*c.spec.RestartPolicy)
	}
	return m.pod.Spec.RestartPolicy
}

// backOff restarts a terminated container, now or after a pause.
func (m *machine) backOff(c container, turn anchor) {
	backoff := nextBackoff(c.ContainerStatus)
	c.LastTerminationState = c.State
	// The message also stores the backoff, which backedOff reads.
	pod := fmt.Sprintf("%s_%s(%s)", m.pod.Name, m.pod.Namespace, m.pod.UID)
	c.wait(reasonCrashLoop, fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", backoff, c.Name, pod))
	if m.backedOff(c) {
		m.launch(c, turn)
	} else {
		m.warn(c.fieldPath(), "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, pod))
	}
}

// nextBackoff doubles the backoff that came before the run that has just ended.
func nextBackoff(status *corev1.ContainerStatus) time.Duration {
	ended, before := status.State.Terminated, status.LastTerminationState.Terminated
	if before == nil || ended.FinishedAt.Sub(ended.StartedAt.Time) >= backoffResetAfter {
		return 0
	}
	waited := ended.StartedAt.Sub(before.FinishedAt.Time) + time.Second
	backoff := initialBackoff
	// The count bounds it, as a gap may also be time in which the simulator was stopped.
	for restarts := int32(1); restarts < status.RestartCount && backoff <= waited && backoff < maxBackoff; restarts++ {
		backoff *= 2
	}
	return min(backoff, maxBackoff)
}

// backedOff reports whether the backoff of a container in CrashLoopBackOff is
// over. A new image ends it, and so does clearing the fault that caused it.
func (m *machine) backedOff(c container) bool {
	ended := c.LastTerminationState.Terminated
	text, _, _ := strings.Cut(strings.TrimPrefix(c.State.Waiting.Message, "back-off "), " ")
	backoff, err := time.ParseDuration(text)
	if err != nil || ended == nil {
		return false // Someone else wrote this state.
	}
	_, crashes := m.crash(c)
	faultCleared := strings.HasPrefix(ended.Message, fault.MessagePrefix) && !crashes
	return faultCleared || c.imageChanged() || m.elapsed(anchor{c.Name + "/end", ended.FinishedAt.Time}, backoff)
}
