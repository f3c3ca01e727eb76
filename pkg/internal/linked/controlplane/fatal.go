package controlplane

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
)

// CatchFatalErrors makes a fatal error or a panic in the scheduler or the controller manager end that
// component's Run, and not the process. Before any other fatal error ends the process, it calls exiting.
// Call it before Run.
func (h *Host) CatchFatalErrors(exiting func()) {
	h.exiting = exiting
	klog.OsExit = func(status int) {
		h.failCaller(fmt.Errorf("it logged a fatal error and exited with status %d", status))
		h.exit(status)
	}
	// Upstream's own handler, which comes first, logs the stack.
	utilruntime.PanicHandlers = append(utilruntime.PanicHandlers, func(_ context.Context, cause any) {
		h.failCaller(fmt.Errorf("panic: %v", cause))
	})
}

func (h *Host) exit(status int) {
	if h.exiting != nil {
		h.exiting()
	}
	os.Exit(status)
}

// failCaller ends the calling goroutine and its component. It returns if
// the goroutine belongs to no component that can fail alone.
func (h *Host) failCaller(cause error) {
	if fail, found := h.failures.Load(componentOf(callers())); found {
		fail.(context.CancelCauseFunc)(cause)
		runtime.Goexit()
	}
}

// runContained runs a component that can fail alone. It has a goroutine of its own, which failCaller may end.
func (h *Host) runContained(stopped context.Context, name string, run func(context.Context) error) error {
	ctx, fail := context.WithCancelCause(stopped)
	defer fail(nil)
	// The entry stays, as the component's other goroutines may fail too while they stop.
	h.failures.Store(name, fail)
	done := make(chan struct{})
	var err error
	go func() {
		defer close(done)
		err = run(ctx)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	if stopped.Err() == nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	<-done
	return err
}

// callers names the functions on this goroutine's stack, innermost first.
func callers() []string {
	counters := make([]uintptr, 512)
	frames := runtime.CallersFrames(counters[:runtime.Callers(1, counters)])
	var names []string
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, frame.Function)
	}
	return names
}

// componentOf tells a goroutine's component by its stack, as klog's exit hook gets no context.
// The outermost function decides: the API server calls some of the controllers' packages too.
func componentOf(stack []string) string {
	owners := []struct{ prefix, component string }{
		{"k8s.io/kubernetes/pkg/scheduler", componentname.KubeScheduler},
		{"k8s.io/kubernetes/pkg/controller/", componentname.KubeControllerManager},
		{"k8s.io/kubernetes/pkg/controller.", componentname.KubeControllerManager},
		{"k8s.io/kubernetes/cmd/kube-controller-manager/", componentname.KubeControllerManager},
		{"k8s.io/controller-manager/", componentname.KubeControllerManager},
		{"k8s.io/kubernetes/pkg/controlplane", componentname.KubeApiserver},
		{"k8s.io/apiserver/", componentname.KubeApiserver},
	}
	var component string
	for _, function := range stack {
		if strings.Contains(function, "/base/inprocess.") {
			break // Further out is a client, whose goroutine serves its own request.
		}
		for _, owner := range owners {
			if strings.HasPrefix(function, owner.prefix) {
				component = owner.component
			}
		}
	}
	return component
}
