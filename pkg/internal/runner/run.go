package runner

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/runner/console"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// exitStartError is containerd's exit code for a process that could not be started.
const exitStartError = 128

// run is one run of a container, from its image's pull to its exit.
type run struct {
	pod     *pod
	sandbox *podSandbox
	name    string
	image   string
	attempt int32
	// cancel kills the process at once.
	cancel context.CancelFunc
	// tried is closed after the first attempt to start, and done after the exit.
	tried, done chan struct{}
	markTried   func()
	// stopping gets an element when the deadline changes.
	stopping chan struct{}

	// The pod's lock guards the rest.
	state podruntime.Run
	// live is zero while there is no process.
	live      liveProcess
	killed    bool
	deadline  time.Time
	unhealthy bool
}

// startRun starts a run's worker, which first waits for the container's last run
// to end and for the container before it to start. It needs the pod's lock.
func startRun(p *pod, attempt int32, spec *corev1.Container, last, before *run) *run {
	ctx, cancel := context.WithCancel(p.sandbox.life)
	r := &run{
		pod: p, sandbox: p.sandbox, name: spec.Name, image: spec.Image, attempt: attempt, cancel: cancel,
		tried: make(chan struct{}), done: make(chan struct{}), stopping: make(chan struct{}, 1),
		state: podruntime.Run{Attempt: attempt},
	}
	r.markTried = sync.OnceFunc(func() { close(r.tried) })
	p.sandbox.containers.Go(func() {
		defer close(r.done)
		defer r.markTried()
		defer cancel()
		if last != nil {
			<-last.done
		}
		if before != nil {
			select {
			case <-before.tried:
			case <-ctx.Done():
			}
		}
		if prepared, ok := r.prepareUntilDone(ctx); ok {
			r.execute(ctx, prepared)
		}
	})
	return r
}

// kill needs the pod's lock.
func (r *run) kill() {
	r.killed = true
	r.cancel()
}

// abandoned is true of a run that ended before it was reported as started, so that
// the same attempt may be made again. It needs the pod's lock.
func (r *run) abandoned() bool {
	return r.state.StartedAt.IsZero() && (r.killed || r.sandbox != r.pod.sandbox)
}

// prepareUntilDone retries until the container has all that it needs, and is false if ctx ends first.
func (r *run) prepareUntilDone(ctx context.Context) (*prepared, bool) {
	pause := retries()
	pullBackOff := wait.Backoff{Duration: 10 * time.Second, Factor: 2, Steps: 10, Cap: 5 * time.Minute}.DelayFunc()
	waitFor := func(reason, message string, duration time.Duration) bool {
		r.pod.update(func() { r.state.Waiting = podruntime.Problem{Reason: reason, Message: message} })
		r.markTried()
		return interrupt.Sleep(ctx, duration)
	}
	for ctx.Err() == nil {
		ready, reason, err := r.prepare(ctx)
		switch {
		case ctx.Err() != nil:
		case err == nil:
			return ready, true
		case reason != reasonPullError:
			waitFor(reason, err.Error(), pause())
		case waitFor(reason, err.Error(), time.Second):
			waitFor(reasonPullBackOff, fmt.Sprintf("Back-off pulling image %q: %v", r.image, err), pullBackOff())
		}
	}
	return nil, false
}

// execute starts the process, and returns once its exit is recorded.
func (r *run) execute(ctx context.Context, ready *prepared) {
	began := r.now()
	live, err := r.spawn(ready)
	if err != nil {
		r.warn("Failed", "Error: "+err.Error())
		r.finish(ctx, began, podruntime.Exit{Code: exitStartError, Reason: "StartError", Message: err.Error(), At: r.now()})
		return
	}
	r.pod.update(func() { r.live, r.state.ImageID, r.state.Waiting = live, ready.imageID, podruntime.Problem{} })

	running, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { r.checkHealth(running, ready, began) })
	helpers.Go(func() { live.cpu.record(running, live.container) })
	helpers.Go(func() { r.stopWhenAsked(running, ready, live.container) })
	select {
	case <-live.container.Done():
	case <-ctx.Done():
		_ = live.container.Signal(syscall.SIGKILL) // It may have just ended.
		<-live.container.Done()
	}
	ended := r.now()
	stop()
	helpers.Wait()
	live.console.Close()
	exit := live.container.Exit()
	r.finish(ctx, began, podruntime.Exit{Code: int32(exit.Code), Message: r.terminationMessage(ready.container, exit.Code), At: ended}) //nolint:gosec // An exit code is a byte.
}

func (r *run) spawn(ready *prepared) (liveProcess, error) {
	output, err := console.Open(r.logFile(), ready.container, r.now)
	if err != nil {
		return liveProcess{}, err
	}
	spec := ready.spec
	if err := output.Connect(&spec.Command); err != nil {
		output.Close()
		return liveProcess{}, err
	}
	container, err := r.sandbox.Run(spec)
	if err != nil {
		output.Started(nil)
		output.Close()
		return liveProcess{}, fmt.Errorf("failed to start the container: %w", err)
	}
	output.Started(container.Process)
	return liveProcess{container: container, console: output, command: ready.spec.Command, cpu: newCPUHistory(time.Now())}, nil
}

// finish records the exit. A run that was killed before it showed as started is abandoned instead.
func (r *run) finish(ctx context.Context, began time.Time, exit podruntime.Exit) {
	r.pod.update(func() {
		r.live, r.state.Started, r.state.Ready = liveProcess{}, false, false
		if r.state.StartedAt.IsZero() && ctx.Err() != nil {
			return
		}
		exit.Unhealthy = r.unhealthy
		r.state.StartedAt, r.state.Exit = began, &exit
	})
}

// now is the cluster's time.
func (r *run) now() time.Time { return r.pod.runner.options.Now() }

func (r *run) logFile() string { return r.pod.runner.LogFile(r.pod.uid, r.name, r.attempt) }

func (r *run) warn(reason, message string) { r.record(corev1.EventTypeWarning, reason, message) }

func (r *run) record(kind, reason, message string) {
	list := "containers"
	for container, sort := range podutil.ContainerIter(&r.pod.current().Spec, podutil.InitContainers|podutil.EphemeralContainers) {
		if container.Name == r.name && sort == podutil.InitContainers {
			list = "initContainers"
		} else if container.Name == r.name {
			list = "ephemeralContainers"
		}
	}
	r.pod.record("spec."+list+"{"+r.name+"}", events.Event{Type: kind, Reason: reason, Message: message})
}
