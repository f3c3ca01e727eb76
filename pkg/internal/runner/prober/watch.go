package prober

import (
	"context"
	"fmt"
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

// Kind is what a probe decides.
type Kind string

// The kinds, as a kubelet's events name them.
const (
	Startup   Kind = "Startup"
	Readiness Kind = "Readiness"
	Liveness  Kind = "Liveness"
)

// Watch probes a container that started at began, and yields its health each time that a threshold
// changes it. It ends with ctx, or at once if spec is nil.
//
// Until its first success, a startup or readiness probe is also tried between its periods, so that
// a quick program is soon ready. Failures of those tries count for nothing.
func (c Container) Watch(ctx context.Context, kind Kind, spec *corev1.Probe, began time.Time) iter.Seq[bool] {
	return func(yield func(healthy bool) bool) {
		if spec == nil {
			return
		}
		period := time.Duration(max(spec.PeriodSeconds, 1)) * time.Second
		extraPause := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.3, Steps: 20, Cap: time.Second}.DelayFunc()
		due := began.Add(time.Duration(spec.InitialDelaySeconds) * time.Second)
		if kind != Readiness && spec.InitialDelaySeconds == 0 {
			// A kubelet first sees a container about a second after its start, which gives it time to listen.
			due = began.Add(time.Second)
		}
		eager, next := kind != Liveness, due
		if eager && spec.InitialDelaySeconds == 0 {
			next = began
		}
		var results streak
		for interrupt.Sleep(ctx, time.Until(next)) {
			tried := time.Now()
			err := c.probe(ctx, spec)
			if ctx.Err() != nil {
				return
			}
			if err == nil || !tried.Before(due) {
				due, eager = tried.Add(period), eager && err != nil
				if err != nil {
					c.Warn("Unhealthy", fmt.Sprintf("%s probe failed: %v", kind, err))
				}
				if results.add(err == nil, spec) && !yield(err == nil) {
					return
				}
			}
			if next = time.Now().Add(extraPause()); !eager || next.After(due) {
				next = due
			}
		}
	}
}

// streak counts equal results in a row.
type streak struct {
	healthy bool
	count   int32
}

// add reports whether a result is the one that reaches its threshold.
func (s *streak) add(healthy bool, spec *corev1.Probe) bool {
	if healthy != s.healthy {
		*s = streak{healthy: healthy}
	}
	threshold := max(spec.FailureThreshold, 1)
	if healthy {
		threshold = max(spec.SuccessThreshold, 1)
	}
	s.count = min(s.count, threshold) + 1
	return s.count == threshold
}
