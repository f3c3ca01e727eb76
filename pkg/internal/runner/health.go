package runner

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/runner/prober"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

func (r *run) prober(ready *prepared) prober.Container {
	return prober.Container{
		Spec: ready.container, PodIP: ready.podIP, Variables: ready.variables, Dial: r.sandbox.Dial, Warn: r.warn,
		Exec: func(ctx context.Context, args []string, output io.Writer) (int, error) {
			return r.pod.runner.Exec(ctx, r.pod.uid, r.name, args, podruntime.Streams{Stdout: output, Stderr: output})
		},
	}
}

// checkHealth runs the postStart hook, reports the container as running, and then probes it. ctx ends with the process.
func (r *run) checkHealth(ctx context.Context, ready *prepared, began time.Time) {
	// Probes keep to the time of the process that they check.
	spec, target, realStart := ready.container, r.prober(ready), time.Now()
	if spec.Lifecycle != nil && spec.Lifecycle.PostStart != nil {
		if err := target.Hook(ctx, spec.Lifecycle.PostStart); ctx.Err() != nil {
			return
		} else if err != nil {
			r.warn("FailedPostStartHook", "PostStartHook failed: "+err.Error())
			r.stopUnhealthy(nil, "FailedPostStartHook")
			return
		}
	}
	setStarted := func(started bool) {
		r.pod.update(func() {
			if !r.killed {
				r.state.StartedAt, r.state.Started, r.state.Ready = began, started, started && spec.ReadinessProbe == nil
			}
		})
	}
	setStarted(spec.StartupProbe == nil)
	r.markTried()

	if spec.StartupProbe != nil {
		for healthy := range target.Watch(ctx, prober.Startup, spec.StartupProbe, realStart) {
			if !healthy {
				r.stopUnhealthy(spec.StartupProbe.TerminationGracePeriodSeconds, fmt.Sprintf("Container %s failed startup probe, will be restarted", r.name))
				return
			}
			setStarted(true)
			break
		}
	}
	var readiness sync.WaitGroup
	defer readiness.Wait()
	readiness.Go(func() {
		for healthy := range target.Watch(ctx, prober.Readiness, spec.ReadinessProbe, realStart) {
			r.pod.update(func() { r.state.Ready = healthy })
		}
	})
	for healthy := range target.Watch(ctx, prober.Liveness, spec.LivenessProbe, realStart) {
		if !healthy {
			r.stopUnhealthy(spec.LivenessProbe.TerminationGracePeriodSeconds, fmt.Sprintf("Container %s failed liveness probe, will be restarted", r.name))
			return
		}
	}
}
