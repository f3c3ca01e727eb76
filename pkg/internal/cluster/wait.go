package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// Deadlines bound a create or a start. Zero means no bound of the user's.
type Deadlines struct {
	// Timeout covers all but the last wait, and that too if Wait is zero.
	Timeout time.Duration
	// Wait covers the last wait: for every health check, and for the nodes to be Ready.
	Wait time.Duration
}

func (d Deadlines) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if d.Timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, d.Timeout, fmt.Errorf("not done within --timeout %s: allow more time", d.Timeout))
}

// waitUsable is the last step of a create or a start. limited is ctx with the Timeout.
func (c *locked) waitUsable(ctx, limited context.Context, deadlines Deadlines, further ...step.Step) error {
	timeout := deadlines.Wait
	if timeout == 0 {
		ctx, timeout = limited, step.DefaultWait
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not ready within --wait %s: allow more time", timeout))
	defer cancel()

	steps := []step.Step{{Do: func(ctx context.Context, _ step.Progress) error { return c.WithinQuota(ctx, c.waitHealthy) }}}
	return c.Run(ctx, append(steps, further...)...)
}

func (c *locked) waitHealthy(ctx context.Context) error {
	awaited := "waiting for the components' health checks"
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		if err := c.RequireRunning(); err != nil {
			return false, err
		}
		status := c.Status(ctx)
		awaited = cmp.Or(status.Unready(), awaited)
		return status.State == daemonapi.Ready, nil
	})
	if wait.Interrupted(err) {
		return step.TimedOut(ctx, context.Cause(ctx), awaited)
	}
	return err
}

// awaitComponents makes a call to the daemon that returns when components are healthy.
func (c *locked) awaitComponents(ctx context.Context, call func(context.Context) error) error {
	err := c.WithinQuota(ctx, call)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return c.WithUnready(context.WithoutCancel(ctx), context.Cause(ctx))
	}
	return err
}
