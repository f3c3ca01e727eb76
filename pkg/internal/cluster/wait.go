package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/populate"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// Timeouts bound a create, start, restore or upgrade. Zero means that the user gave none.
type Timeouts struct {
	// Timeout covers everything before the last wait, and also that wait if Wait is zero.
	Timeout time.Duration
	// Wait covers the last wait: for every health check, and for the nodes to be Ready.
	Wait time.Duration
}

func (d Timeouts) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if d.Timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, d.Timeout, fmt.Errorf("not done within --timeout %s: allow more time", d.Timeout))
}

// restartedPodsWait is short, as each start of a cluster with a broken webhook takes this long.
const restartedPodsWait = time.Minute

// waitUsable waits for the health checks and then runs the extra steps, within timeouts.Wait. timeoutCtx
// is ctx with timeouts.Timeout applied.
func (c *locked) waitUsable(ctx, timeoutCtx context.Context, timeouts Timeouts, extra ...step.Step) error {
	steps := []step.Step{{Do: func(ctx context.Context, _ step.Progress) error { return c.WithinQuota(ctx, c.waitHealthy) }}}
	return c.runWithinWait(ctx, timeoutCtx, timeouts, append(steps, extra...)...)
}

// awaitRestartedPods waits for the webhooks and aggregated APIs of running pods that have started again.
// One that does not answer gives only a warning, as its user needs the cluster to repair it.
func (c *locked) awaitRestartedPods(ctx, timeoutCtx context.Context, timeouts Timeouts) error {
	within := ctx
	if timeouts.Wait == 0 {
		within, timeouts.Wait = timeoutCtx, restartedPodsWait
	}
	err := c.runWithinWait(within, timeoutCtx, timeouts, populate.ServerSteps(c.Cluster)...)
	if err == nil || ctx.Err() != nil {
		return err
	}
	c.Console.Warn(err.Error())
	return nil
}

func (c *locked) runWithinWait(ctx, timeoutCtx context.Context, timeouts Timeouts, steps ...step.Step) error {
	timeout := timeouts.Wait
	if timeout == 0 {
		ctx, timeout = timeoutCtx, step.DefaultWait
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not ready within --wait %s: allow more time", timeout))
	defer cancel()
	return c.Run(ctx, steps...)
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

// awaitComponents makes a daemon call that returns when components are healthy. On a timeout it names
// those that are not.
func (c *locked) awaitComponents(ctx context.Context, call func(context.Context) error) error {
	err := c.WithinQuota(ctx, call)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return c.WithUnready(context.WithoutCancel(ctx), context.Cause(ctx))
	}
	return err
}
