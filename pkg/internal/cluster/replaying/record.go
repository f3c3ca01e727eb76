package replaying

import (
	"context"
	"fmt"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/durations"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/recording"
)

// Record writes a new recording until ctx or the options' duration ends. It fills in their clock and their functions.
func Record(ctx context.Context, t *handle.Target, path string, options recording.Options) error {
	title := "Recording until you interrupt it"
	if options.Duration > 0 {
		title = "Recording for " + durations.Format(options.Duration)
	}
	if options.Warn = t.Console.Warn; t.Cluster != nil && t.Cluster.HasVirtualClock() {
		options.VirtualClock = t.Cluster.Now
	}
	// A step would report any error after an interrupt as only that, and here an interrupt is the usual end.
	return t.Run(context.WithoutCancel(ctx), step.Step{
		Script: []string{step.Comment(fmt.Sprintf("List and watch the objects of %s, and write them to %s", t.Connection.Host, ui.Command(path)))},
		Do: func(context.Context, step.Progress) error {
			shown, watching := t.Console.Step("Saving the first state"), false
			options.Progress = func(so recording.Summary) {
				if !watching {
					shown.End(nil)
					shown, watching = t.Console.Step(title), true
				}
				share := -1.0
				if options.Duration > 0 {
					share = float64(so.Length) / float64(options.Duration)
				}
				shown.Status(describeChanges(so), share)
			}
			summary, err := recording.Record(ctx, t.Connection, path, options)
			switch shown.End(err); {
			case err == nil:
				t.Console.Info(fmt.Sprintf("Recorded %s and %s to %s", ui.Count(summary.Objects, "object"), describeChanges(summary), path))
			case !watching && ctx.Err() != nil:
				return fmt.Errorf("%w before the first state was saved, so no file is written", context.Cause(ctx))
			case !watching:
				return t.Explain(ctx, err)
			}
			return err
		},
	})
}

func describeChanges(summary recording.Summary) string {
	return fmt.Sprintf("%s in %s", ui.Count(summary.Changes, "change"), durations.Format(summary.Length.Round(time.Second)))
}
