package runner

import (
	"context"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
)

// minimumGrace is what a kubelet leaves a process after the stop signal, however long the preStop hook took.
const minimumGrace = 2 * time.Second

// stopBy asks for a graceful stop. The earliest deadline holds. It needs the pod's lock.
func (r *run) stopBy(deadline time.Time) {
	if r.deadline.IsZero() || deadline.Before(r.deadline) {
		r.deadline = deadline
		select {
		case r.stopping <- struct{}{}:
		default:
		}
	}
}

// stopUnhealthy stops a container whose probe or hook has failed, unless it is being stopped already.
func (r *run) stopUnhealthy(graceSeconds *int64, message string) {
	r.pod.mu.Lock()
	first := r.deadline.IsZero()
	if first {
		byDefault := ptr.Deref(r.pod.object.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
		r.unhealthy = true
		r.stopBy(r.now().Add(time.Duration(ptr.Deref(graceSeconds, byDefault)) * time.Second))
	}
	r.pod.mu.Unlock()
	if first {
		r.record(corev1.EventTypeNormal, "Killing", message)
	}
}

// stopWhenAsked runs the preStop hook, sends the stop signal, and kills the process at the deadline. ctx ends with the process.
func (r *run) stopWhenAsked(ctx context.Context, ready *prepared, container *sandbox.Container) {
	select {
	case <-r.stopping:
	case <-ctx.Done():
		return
	}
	grace, expire := context.WithCancel(ctx)
	defer expire()
	go func() {
		defer expire()
		r.awaitDeadline(grace)
	}()
	if hooks := ready.container.Lifecycle; hooks != nil && hooks.PreStop != nil {
		if err := r.prober(ready).Hook(grace, hooks.PreStop); err != nil && grace.Err() == nil {
			r.warn("FailedPreStopHook", "PreStopHook failed: "+err.Error())
		}
	}
	// A signal fails only for a process that has ended.
	_ = container.Signal(ready.stopSignal)
	interrupt.Sleep(ctx, minimumGrace)
	<-grace.Done()
	_ = container.Signal(syscall.SIGKILL)
}

// awaitDeadline returns at the deadline, which may move closer meanwhile, or when ctx ends.
func (r *run) awaitDeadline(ctx context.Context) {
	for {
		r.pod.mu.Lock()
		deadline := r.deadline
		r.pod.mu.Unlock()
		waiting, cancel := virtualclock.WithDeadline(ctx, r.now, deadline)
		select {
		case <-r.stopping:
			cancel()
		case <-waiting.Done():
			cancel()
			return
		}
	}
}
