package process

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

// logTailLines is how much of a child's output an error quotes.
const logTailLines = 10

// WaitHealthy runs check at each interval until it passes or ctx ends, and then returns its last
// error. It runs at least once. Each run is limited to checkTimeout, so one that hangs is retried.
func WaitHealthy(ctx context.Context, interval time.Duration, check func(context.Context) error) (unhealthy error) {
	_ = wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		bounded, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		// The error of a check that ctx cancelled says less than the one before it.
		if err := check(bounded); err == nil || unhealthy == nil || !isOver(ctx) {
			unhealthy = err
		}
		return unhealthy == nil, nil
	})
	return unhealthy
}

// isOver also looks at the deadline, which a dial notices before ctx reports it.
func isOver(ctx context.Context) bool {
	deadline, bounded := ctx.Deadline()
	return ctx.Err() != nil || bounded && !time.Now().Before(deadline)
}

// startReady makes the first launch and waits until the child is healthy.
func startReady(ctx context.Context, spec Spec) (*child, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if spec.PIDFile != "" {
		if err := Reap(spec.PIDFile); err != nil {
			return nil, err
		}
	}
	c, err := launch(spec)
	if err != nil {
		return nil, err
	}
	if err := c.awaitReady(ctx); err != nil {
		// stop waits for an exited child's output to be flushed. Ignore what a live child logs while we stop it.
		exited := c.hasExited()
		logTail := c.logTail()
		stopErr := c.stop()
		if exited {
			logTail = c.logTail()
		}
		return nil, errors.Join(fmt.Errorf("%w%s", err, logTail), stopErr)
	}
	return c, nil
}

// awaitReady waits for health, the child's exit, the deadline or the end of ctx.
func (c *child) awaitReady(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, c.spec.StartTimeout)
	defer cancel()
	defer context.AfterFunc(c.running, cancel)()

	unhealthy := WaitHealthy(waiting, readyInterval, c.check)
	switch {
	case c.hasExited():
		return fmt.Errorf("exited before ready (%s)", c.status)
	case unhealthy == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted before ready: %w", ctx.Err())
	default:
		return fmt.Errorf("not ready after %s: %w", c.spec.StartTimeout, unhealthy)
	}
}

// watch returns why the child needs replacing, or nil when ctx ends.
func (c *child) watch(ctx context.Context) error {
	watching, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.running, cancel)()

	if c.spec.UnhealthyLimit <= 0 {
		<-watching.Done()
	}
	// Until its first good check, a restarted child has its RestartTimeout.
	limit := c.spec.UnhealthyLimit
	if !c.wasHealthy {
		limit = max(limit, int(c.spec.RestartTimeout/c.spec.checkInterval))
	}
	for failed := 0; interrupt.Sleep(watching, c.spec.checkInterval); {
		bounded, cancel := context.WithTimeout(watching, checkTimeout)
		err := c.check(bounded)
		cancel()
		if err == nil {
			failed, limit = 0, c.spec.UnhealthyLimit
		} else if failed++; failed >= limit && watching.Err() == nil {
			return fmt.Errorf("failed %d health checks in a row: %w", failed, err)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return errors.New(c.status)
}

func (c *child) check(ctx context.Context) error {
	if c.spec.Health == nil {
		return nil
	}
	err := c.spec.Health(ctx)
	c.wasHealthy = c.wasHealthy || err == nil
	return err
}

// logTail is the suffix of an error: the log's path, and the last lines of this launch.
func (c *child) logTail() string {
	var text string
	if c.spec.LogPath != "" {
		text = ", see " + c.spec.LogPath
	}
	if lines := c.output.tail(logTailLines); lines != "" {
		text += "\n  " + strings.ReplaceAll(lines, "\n", "\n  ")
	}
	return text
}
