package clock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/durations"
	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

const (
	pollPeriod = 200 * time.Millisecond
	// settleTimeout bounds the wait for the daemon to notice that an advance was abandoned.
	settleTimeout = 3 * time.Second
)

// Advance runs the cluster for that much of its own time, and shows the progress.
func Advance(ctx context.Context, c *handle.Cluster, duration time.Duration) error {
	if err := c.RequireVirtualClock(); err != nil {
		return err
	}
	return c.Run(ctx, step.Step{
		Script: []string{step.Comment("Ask the daemon to advance the clock by " + durations.Format(duration))},
		Do: func(ctx context.Context, _ step.Progress) error {
			if err := c.RequireRunning(); err != nil {
				return err
			}
			shown := c.Console.Step("Advancing the clock by " + durations.Format(duration))
			moved, err := Run(ctx, c, duration, shown.Status)
			shown.End(err)
			if err == nil {
				c.Console.Info("The cluster's time is " + formatTime(moved.To))
			}
			return err
		},
	})
}

// Span is how far an advance has moved the clock.
type Span struct{ From, To time.Time }

func (s Span) String() string {
	return fmt.Sprintf("the cluster's time is %s, after %s", formatTime(s.To), durations.Format(s.To.Sub(s.From).Round(time.Second)))
}

// Run advances the clock, and warns of what holds it and of the clients that it leaves behind. It gives show the progress.
// If ctx ends, the clock stays where it is, and the error wraps the cause.
func Run(ctx context.Context, c *handle.Cluster, duration time.Duration, show func(text string, share float64)) (Span, error) {
	a := &advance{cluster: c, progress: func(clock daemonapi.Clock) {
		show(fmt.Sprintf("%s, speed %s", formatTime(clock.Now), formatReached(clock.Reached)), 1-float64(clock.Until.Sub(clock.Now))/float64(duration))
	}}
	a.remedy = fmt.Sprintf("use %s in place of an advance", c.CommandFor("clock", "speed", "10"))
	return a.run(ctx, func(ctx context.Context, client *daemonapi.Client) error {
		return a.recordAnswer(client.Advance(ctx, duration))
	})
}

// StepFunc advances the clock to a time, and returns the time that it has reached.
type StepFunc = func(ctx context.Context, until time.Time) (time.Time, error)

// RunInSteps is Run for a caller that acts between many advances. remedy tells the user how to give a late client more time.
func RunInSteps(ctx context.Context, c *handle.Cluster, remedy string, act func(context.Context, StepFunc) error) error {
	a := &advance{cluster: c, remedy: remedy, progress: func(daemonapi.Clock) {}}
	_, err := a.run(ctx, func(ctx context.Context, client *daemonapi.Client) error {
		defer client.KeepAlive()()
		err := act(ctx, func(ctx context.Context, until time.Time) (time.Time, error) {
			clock, err := client.AdvanceTo(ctx, until)
			return clock.Now, a.recordAnswer(clock, err)
		})
		// This stores the exact time. Without it, a restart in the next second would resume minutes ahead, as after a crash.
		_, _ = client.Advance(ctx, 0)
		return err
	})
	return err
}

func (a *advance) run(ctx context.Context, move func(context.Context, *daemonapi.Client) error) (Span, error) {
	c := a.cluster
	before, err := c.Clock(ctx)
	if err != nil {
		return Span{}, err
	}
	if !before.Until.IsZero() {
		return Span{}, fmt.Errorf("another command is advancing the clock to %s: wait for it, or interrupt it", formatTime(before.Until))
	}
	client, err := c.Daemon(ctx)
	if err != nil {
		return Span{}, err
	}
	a.Span = Span{before.Now, before.Now}
	advancing, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		abandon(a.follow(advancing))
	}()
	err = move(advancing, client)
	cause := context.Cause(advancing)
	abandon(nil)
	<-followed
	switch {
	case err == nil:
	case errors.Is(cause, errStuck):
		err = cause
	case cause != nil:
		a.settle(context.WithoutCancel(ctx))
		err = fmt.Errorf("%w; %s", cause, a.Span)
	case errors.Is(err, daemonapi.ErrUnreachable):
		err = fmt.Errorf("the cluster stopped or restarted during the advance (%w): see %s and %s", err, c.CommandFor("get", "clock"), c.CommandFor("logs", "daemon"))
	}
	return a.Span, err
}

var errStuck = errors.New("the clock is stuck")

// advance is what the user has been told of one advance.
type advance struct {
	cluster  *handle.Cluster
	progress func(daemonapi.Clock)
	remedy   string
	heldBy   string

	mu sync.Mutex
	Span
	late []string
}

// follow reports on the clock until ctx ends or the clock is stuck.
func (a *advance) follow(ctx context.Context) error {
	for interrupt.Sleep(ctx, pollPeriod) {
		clock, err := a.cluster.Clock(ctx)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			a.warnOfHold("the cluster's daemon, which does not answer")
		case err != nil:
			// The advance itself fails if the daemon is gone.
		case clock.Stuck:
			return fmt.Errorf("%w at %s, held by %s, so the cluster restarts: see %s, and advance again after %s", errStuck,
				formatTime(clock.Now), ui.Printable(clock.HeldBy), a.cluster.CommandFor("logs", "daemon"), a.cluster.CommandFor("start", "cluster"))
		case clock.Until.IsZero():
			// The advance has not begun, so the late clients are those of an earlier one.
			a.warnOfHold(clock.HeldBy)
		default:
			a.warnOfHold(clock.HeldBy)
			a.record(clock)
			a.progress(clock)
		}
	}
	return nil
}

func (a *advance) warnOfHold(heldBy string) {
	if heldBy != "" && heldBy != a.heldBy {
		a.cluster.Console.Warn("the clock is held by " + ui.Printable(heldBy))
	}
	a.heldBy = heldBy
}

func (a *advance) recordAnswer(clock daemonapi.Clock, err error) error {
	if err == nil {
		a.record(clock)
	}
	return err
}

func (a *advance) record(clock daemonapi.Clock) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if clock.Now.After(a.To) {
		a.To = clock.Now
	}
	for _, client := range clock.Late {
		if !slices.Contains(a.late, client) {
			a.late = append(a.late, client)
			a.cluster.Console.Warn(fmt.Sprintf("the clock stopped waiting for %s, so that may act later than on the real clock; to give it more time, %s",
				ui.Printable(client), a.remedy))
		}
	}
}

// settle records where an abandoned advance has left the clock, once the daemon will take another.
func (a *advance) settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	for {
		clock, err := a.cluster.Clock(ctx)
		if err != nil {
			return
		}
		if a.record(clock); clock.Until.IsZero() || !interrupt.Sleep(ctx, 5*time.Millisecond) {
			return
		}
	}
}
