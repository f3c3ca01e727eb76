// Package replaying records a trace, reads one in any of its formats, and replays it, all on a cluster's own clock.
package replaying

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/clock"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/recording"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/sktrace"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/table"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

const (
	// The idle timeouts by default. A virtual clock can afford to wait for a slow autoscaler.
	realIdleTimeout, virtualIdleTimeout = 2 * time.Minute, time.Hour
	virtualStep                         = 5 * time.Second
)

// Read reads a trace. The options must be empty unless it is a table.
func Read(name string, file io.Reader, options table.Options) (*trace.Trace, error) {
	jobs := table.Format(options)
	read, format, err := trace.Read(name, file, []trace.Format{sktrace.Format(), recording.Format(), jobs})
	if err == nil && format != jobs.Name && (options.Template != nil || len(options.Columns) > 0) {
		return nil, fmt.Errorf("--column and --template are for %s, but %s is %s: leave them out", jobs.Name, name, format)
	}
	return read, err
}

// Run checks and replays the trace of the named file. It fills in the options' Warn, and an IdleTimeout of zero.
func Run(ctx context.Context, t *handle.Target, name string, read *trace.Trace, options replay.Options) error {
	play, err := Prepare(ctx, t, name, read, options)
	if err != nil {
		return err
	}
	return t.Run(ctx, play)
}

// Prepare is the check of Run, and returns the rest as a step.
func Prepare(ctx context.Context, t *handle.Target, name string, read *trace.Trace, options replay.Options) (step.Step, error) {
	virtual := t.Cluster != nil && t.Cluster.HasVirtualClock()
	if options.Warn = t.Console.Warn; virtual {
		options.IdleTimeout = cmp.Or(options.IdleTimeout, virtualIdleTimeout)
	}
	options.IdleTimeout = cmp.Or(options.IdleTimeout, realIdleTimeout)
	for _, warning := range read.Warnings {
		t.Console.Warn(ui.Printable(name + ": " + warning))
	}
	checking := t.Console.Step("Checking " + name)
	prepared, err := replay.Prepare(ctx, t.Connection, read, options)
	if checking.End(err); err != nil {
		return step.Step{}, fmt.Errorf("%s: %w", name, explain(ctx, t, err))
	}
	return step.Step{
		Script: []string{step.Comment(fmt.Sprintf("Make %s, and wait for the Jobs", prepared))},
		Do: func(ctx context.Context, _ step.Progress) (err error) {
			var result replay.Result
			shown := t.Console.Step("Replaying " + prepared.String())
			if virtual {
				const remedy = "replay with --speed on a cluster with the real clock"
				err = clock.RunInSteps(ctx, t.Cluster, remedy, func(ctx context.Context, advance clock.StepFunc) (err error) {
					result, err = prepared.Play(ctx, replay.Clock{Until: advance, Step: virtualStep, Align: time.Second}, shown.Status)
					return err
				})
			} else {
				result, err = prepared.Play(ctx, replay.RealClock(), shown.Status)
			}
			shown.End(err)
			if len(result.Failed) > 0 {
				t.Console.Warn(fmt.Sprintf("%s failed, such as %s", ui.Count(len(result.Failed), "job"), result.Failed[0]))
			}
			if err == nil {
				t.Console.Info("Replayed " + result.String())
			}
			return explain(ctx, t, err)
		},
	}, nil
}

// explain keeps the lines of an error, which Target.Explain would join.
func explain(ctx context.Context, t *handle.Target, err error) error {
	if err == nil || t.Cluster == nil || ctx.Err() != nil {
		return err
	}
	return t.Cluster.ExplainRefusal(ctx, err)
}
