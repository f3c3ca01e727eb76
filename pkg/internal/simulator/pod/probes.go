package pod

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

const readinessFailure = "Readiness probe failed: simulated failure"

// probe sets whether a running container has started and is ready.
func (m *machine) probe(c container, run behavior.Run, justStarted bool) {
	if c.role != regular && c.role != sidecar {
		return
	}
	failing := run.NeverReady || m.failsReadiness(c)
	timed := run.ProbeTiming && !m.isProcess(c)
	started, startup := true, time.Duration(0)
	if probe := c.spec.StartupProbe; timed && probe != nil {
		// The probe that is made along with the start finds no container yet.
		startup = firstProbe(probe, period(probe), 0)
		started = !justStarted && ptr.Deref(c.Started, false) || m.elapsed(c.startAnchor(), startup)
	}
	var ready bool
	if timed && c.spec.ReadinessProbe != nil {
		ready = started && m.timedReadiness(c, run, startup, failing) && (!justStarted || !m.inputs.strict)
	} else {
		if failing && (c.Ready || justStarted) {
			m.warn(c.fieldPath(), "Unhealthy", readinessFailure)
		}
		ready = started && !failing && m.elapsed(c.startAnchor(), run.ReadinessDelay)
	}
	if m.isProcess(c) {
		probed := m.process(c, c.RestartCount)
		ready, started = ready && probed.Ready, probed.Started
	}
	// A container that fails at its start must never count as available, however briefly. Under a kubelet it may.
	_, crashes := m.crash(c)
	failsAtStart := !m.inputs.strict && (crashes || run.RunTime == 0 && run.ExitCode != 0)
	c.Ready, c.Started = ready && !failsAtStart, &started
}

// timedReadiness is the result of a readiness probe that is first made at begin, after the container's start.
func (m *machine) timedReadiness(c container, run behavior.Run, begin time.Duration, failing bool) bool {
	probe, start := c.spec.ReadinessProbe, c.startAnchor()
	after := func(at time.Time) time.Duration { return at.Sub(m.exact(start)) }
	repeats := func(threshold int32) time.Duration {
		return min(time.Duration(max(threshold-1, 0)), behavior.Forever/period(probe)) * period(probe)
	}
	failingKey, recoveredKey := c.Name+"/failing", c.Name+"/recovered"
	if failing {
		delete(m.exactTimes, recoveredKey)
		first := firstProbe(probe, begin, after(m.since(failingKey)))
		if m.elapsed(start, first) {
			m.report(event{corev1.EventTypeWarning, c.fieldPath(), "Unhealthy", readinessFailure})
		}
		return c.Ready && !m.elapsed(start, first+repeats(probe.FailureThreshold))
	}
	if _, failed := m.exactTimes[failingKey]; failed {
		delete(m.exactTimes, failingKey)
		m.remember(recoveredKey, m.now)
	}
	if c.Ready {
		return m.elapsed(start, run.ReadinessDelay)
	}
	healthy := run.ReadinessDelay
	if recovered, known := m.exactTimes[recoveredKey]; known {
		healthy = max(healthy, after(recovered))
	}
	return healthy < behavior.Forever && m.elapsed(start, firstProbe(probe, begin, healthy)+repeats(probe.SuccessThreshold))
}

// firstProbe returns the first of the times begin, begin+period and so on that is past both the initial delay and from.
func firstProbe(probe *corev1.Probe, begin, from time.Duration) time.Duration {
	wait, period := max(seconds(probe.InitialDelaySeconds), from, begin)-begin, period(probe)
	return min(begin+(wait+period-1)/period*period, behavior.Forever)
}

func period(probe *corev1.Probe) time.Duration { return max(seconds(probe.PeriodSeconds), time.Second) }
