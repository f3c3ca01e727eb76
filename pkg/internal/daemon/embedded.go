package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// embeddedStopTimeout bounds a graceful stop. Nothing is lost by giving up on
// one, as every acknowledged write is on disk already.
const embeddedStopTimeout = 5 * time.Second

type health = func(context.Context) error

// runFunc runs a component until ctx ends, and calls started once its health can be checked.
type runFunc = func(ctx context.Context, started func(health)) error

// embedded is a component that runs as goroutines of the daemon.
type embedded struct {
	since  time.Time
	health atomic.Pointer[health]
	cancel context.CancelFunc
	// running ends when the component has returned, with its error as the cause.
	running context.Context
}

// startEmbedded waits until the component is healthy, exits or times out.
// If the component fails later, it calls l.failed.
func (l *launcher) startEmbedded(ctx context.Context, name string, run runFunc) (*embedded, error) {
	life, cancel := context.WithCancel(context.Background())
	running, exited := context.WithCancelCause(context.Background())
	e := &embedded{since: time.Now(), cancel: cancel, running: running}
	go func() {
		err := run(life, func(check health) { e.health.Store(&check) })
		exited(cmp.Or(err, errors.New("it ended by itself")))
	}()
	if err := e.waitHealthy(ctx, l.startTimeoutOf(name, freshEmbeddedTimeout)); err != nil {
		var logTail string
		if errors.Is(err, errNotHealthy) {
			logTail = l.seeLog(name) // Read it now, as the shutdown's lines would hide the cause.
		}
		if name == componentname.KubeApiserver && ctx.Err() != nil {
			// If stopped during a post-start hook, it exits the process without any cleanup.
			_ = e.waitHealthy(life, startHookGrace)
		}
		_ = e.stop()
		return nil, fmt.Errorf("start %s: %w%s", name, err, logTail)
	}
	go func() {
		if <-running.Done(); life.Err() == nil {
			l.failed(name, fmt.Errorf("%s failed: %w%s", name, context.Cause(running), l.seeLog(name)))
		}
	}()
	return e, nil
}

// startHookGrace is how long an API server that is no longer wanted may go on starting.
const startHookGrace = 5 * time.Second

var errNotHealthy = errors.New("not healthy")

func (e *embedded) waitHealthy(ctx context.Context, timeout time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(e.running, cancel)()
	switch unhealthy := process.WaitHealthy(waiting, 5*time.Millisecond, e.checkHealth); {
	case unhealthy == nil:
		return nil
	case e.hasFailed():
		return context.Cause(e.running)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("%w after %s: %w", errNotHealthy, timeout, unhealthy)
	}
}

func (e *embedded) checkHealth(ctx context.Context) error {
	if e.hasFailed() {
		return context.Cause(e.running)
	}
	if check := e.health.Load(); check != nil {
		return (*check)(ctx)
	}
	return errors.New("still setting up")
}

func (e *embedded) check(ctx context.Context, status *daemonapi.Component) error {
	status.Mode, status.PID, status.StartedAt = daemonapi.Embedded, os.Getpid(), e.since
	return e.checkHealth(ctx)
}

func (*embedded) restarts() int { return 0 }

func (e *embedded) hasFailed() bool { return e.running.Err() != nil }

func (e *embedded) stop() error {
	e.cancel()
	select {
	case <-e.running.Done():
	case <-time.After(embeddedStopTimeout):
	}
	return nil
}
