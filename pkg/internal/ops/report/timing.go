package report

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
)

// timelineSteps is about one for every three pixels of the chart.
const timelineSteps = 240

// measure uses the simulator's times unless it has missed more pods than it has seen, as
// after a restart. The timeline has the pods of both clocks.
func measure(pods []*corev1.Pod, described []Pod, seen []podtimes.Times) (Latency, []Sample) {
	all := make([]Times, 0, max(len(seen), len(pods)))
	for _, times := range seen {
		all = append(all, simulatorTimes(times))
	}
	for _, pod := range described {
		if pod.Clock == APIClock {
			all = append(all, pod.Times)
		}
	}
	if missed := len(all) - len(seen); len(seen) > 0 && len(seen) >= missed {
		return latency(SimulatorClock, all[:len(seen)]), timeline(all)
	}
	stamped := make([]Times, len(pods))
	for i, pod := range pods {
		stamped[i] = apiTimes(pod)
	}
	return latency(APIClock, stamped), timeline(all)
}

func latency(clock Clock, pods []Times) Latency {
	var scheduling, start, total []time.Duration
	for _, pod := range pods {
		if !pod.ScheduledAt.IsZero() && !pod.prebound {
			scheduling = append(scheduling, pod.ScheduledAt.Sub(pod.CreatedAt))
		}
		if !pod.ReadyAt.IsZero() {
			start = append(start, pod.ReadyAt.Sub(pod.ScheduledAt))
			total = append(total, pod.ReadyAt.Sub(pod.CreatedAt))
		}
	}
	return Latency{Clock: clock, Scheduling: percentiles(scheduling), Start: percentiles(start), Total: percentiles(total)}
}

func percentiles(samples []time.Duration) Percentiles {
	if len(samples) == 0 {
		return Percentiles{}
	}
	slices.Sort(samples)
	at := func(percent int) *float64 {
		rank := (len(samples)*percent + 99) / 100
		return new(float64(samples[rank-1].Microseconds()) / 1e6)
	}
	return Percentiles{Pods: len(samples), P50: at(50), P90: at(90), P99: at(99), Max: at(100)}
}

// timeline counts at even steps from the first creation to the last change.
func timeline(pods []Times) []Sample {
	if len(pods) == 0 {
		return []Sample{}
	}
	first, last := pods[0].CreatedAt, pods[0].CreatedAt
	for _, pod := range pods {
		if pod.CreatedAt.Before(first) {
			first = pod.CreatedAt
		}
		last = later(later(last, pod.CreatedAt), later(pod.ScheduledAt, pod.ReadyAt))
	}
	// Microseconds, as a Duration cannot hold every span that a pod's status may claim.
	began := first.UnixMicro()
	step := (last.UnixMicro()-began)/timelineSteps + 1
	index := func(at time.Time) int64 { return (at.UnixMicro() - began + step - 1) / step }
	samples := make([]Sample, index(last)+1)
	for _, pod := range pods {
		samples[index(pod.CreatedAt)].Created++
		if !pod.ScheduledAt.IsZero() {
			samples[index(pod.ScheduledAt)].Scheduled++
		}
		if !pod.ReadyAt.IsZero() {
			samples[index(pod.ReadyAt)].Ready++
		}
	}
	var sum Sample
	for i, more := range samples {
		at := time.UnixMicro(min(began+int64(i)*step, last.UnixMicro())).UTC()
		sum = Sample{at, sum.Created + more.Created, sum.Scheduled + more.Scheduled, sum.Ready + more.Ready}
		samples[i] = sum
	}
	return samples
}
