// Package replay makes a trace's changes to a cluster, each at its time, and waits for the Jobs among them.
package replay

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/base/durations"
	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

const (
	// maxNamed is how many objects an error names, and how many refusals end a replay early.
	maxNamed = 20
	// A replay warns if it makes a change later than this, and than a hundredth of its length.
	tolerableDelay   = 5 * time.Second
	changesPerReport = 100
)

// Clock is the cluster's time.
type Clock struct {
	// Until returns the time, once that is not before the given one.
	Until func(ctx context.Context, at time.Time) (time.Time, error)
	// Step is the time between two looks at the cluster or reports of progress.
	Step time.Duration
	// Align, unless zero, has the trace start at a multiple of it. Timers on whole seconds then come in the same order in each run.
	Align time.Duration
}

// RealClock waits in real time.
func RealClock() Clock {
	return Clock{Step: 100 * time.Millisecond, Until: func(ctx context.Context, at time.Time) (time.Time, error) {
		interrupt.Sleep(ctx, time.Until(at))
		return time.Now(), context.Cause(ctx)
	}}
}

// Options configure a replay.
type Options struct {
	// Speed divides the trace's times, and its pods' run times.
	Speed float64
	// IdleTimeout is how long Jobs may wait after the trace's end while none runs.
	IdleTimeout time.Duration
	// Timeout, unless zero, is how long Jobs may take after the trace's end.
	Timeout time.Duration
	// Warn tells the user of a problem that does not end the replay.
	Warn func(string)
	// Write, if set, makes the changes in place of the usual requests. Their objects are then neither validated nor awaited.
	Write func(context.Context, resources.Resource, trace.Change) error
}

// Replay is a trace that has been checked against a cluster.
type Replay struct {
	options  Options
	trace    *trace.Trace
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	served   resources.Catalog
	survey

	// written has the objects that run to completion, and the CronJobs.
	written map[types.UID]written
	watched sets.Set[schema.GroupVersionResource]
	refused []string
}

// Result is what a replay has done.
type Result struct {
	Changes int
	// Jobs counts the objects that ran to completion, and Failed names those of them that failed.
	Jobs   int
	Failed []string
	// Took is in the cluster's time.
	Took time.Duration
}

func (r Result) String() string {
	text := fmt.Sprintf("%s in %s", ui.Count(r.Changes, "change"), formatRounded(r.Took))
	if r.Jobs > 0 {
		text += fmt.Sprintf("; %s finished", ui.Count(r.Jobs, "job"))
	}
	return text
}

// Prepare checks the whole trace, and changes nothing.
func Prepare(ctx context.Context, connection *rest.Config, t *trace.Trace, options Options) (r *Replay, err error) {
	r = &Replay{options: options, trace: t, written: map[types.UID]written{}, watched: sets.New[schema.GroupVersionResource]()}
	if r.typed, err = kubernetes.NewForConfig(connection); err != nil {
		return nil, err
	}
	if r.dynamic, err = dynamic.NewForConfig(connection); err != nil {
		return nil, err
	}
	if r.metadata, err = metadata.NewForConfig(connection); err != nil {
		return nil, err
	}
	if r.served, err = resources.Discover(ctx, r.typed.Discovery()); err != nil {
		return nil, err
	}
	return r, r.check(ctx)
}

// String describes what Play will do.
func (r *Replay) String() string {
	return fmt.Sprintf("%s over %s", ui.Count(r.changes, "change"), formatRounded(r.length))
}

// Play makes the changes, and waits for the Jobs. show gets the progress, with a share that is negative if unknown.
func (r *Replay) Play(ctx context.Context, clock Clock, show func(text string, share float64)) (result Result, err error) {
	if err := r.createPrerequisites(ctx); err != nil {
		return result, err
	}
	start, err := clock.Until(ctx, time.Time{})
	if err == nil && clock.Align > 0 {
		start = start.Truncate(clock.Align).Add(2 * clock.Align)
		_, err = clock.Until(ctx, start)
	}
	if err != nil {
		return result, err
	}
	p := &player{Replay: r, clock: clock, show: show, start: start, now: start}
	if err = p.makeChanges(ctx); err == nil {
		err = p.awaitJobs(ctx)
	} else if ctx.Err() != nil {
		err = fmt.Errorf("%w after %d of %s", context.Cause(ctx), p.result.Changes, ui.Count(r.changes, "change"))
	}
	if len(r.refused) > 0 {
		err = errors.Join(fmt.Errorf("the cluster refused %s; remove the causes, and replay on a new or reset cluster:%s", ui.Count(len(r.refused), "change"), listed(r.refused)), err)
	}
	p.result.Took = p.now.Sub(start)
	return p.result, err
}

// player is the state of one Play.
type player struct {
	*Replay
	clock      Clock
	show       func(text string, share float64)
	start, now time.Time
	result     Result
	queues     podQueues
}

func (p *player) makeChanges(ctx context.Context) error {
	var delay, reached time.Duration
	for change, err := range p.trace.Changes {
		if err != nil {
			return err
		}
		change = scale(change, p.options.Speed)
		// Each look at a virtual clock lets a little time pass, so changes of one instant share one.
		if change.At > reached || p.result.Changes%changesPerReport == changesPerReport-1 {
			if err := p.passTime(ctx, change.At); err != nil {
				return err
			}
			reached = change.At
		}
		delay = max(delay, p.now.Sub(p.start)-change.At)
		switch err := p.write(ctx, p.queues.add(change, p.now)); {
		case err == nil:
			p.result.Changes++
		case !isRefusal(err):
			return fmt.Errorf("%s: %w", describe(change), err)
		default:
			if p.refused = append(p.refused, fmt.Sprintf("%s: %v", describe(change), err)); len(p.refused) == maxNamed {
				return fmt.Errorf("stopped after %d of %s", p.result.Changes, ui.Count(p.changes, "change"))
			}
		}
	}
	if delay > max(tolerableDelay, p.length/100) {
		p.options.Warn(fmt.Sprintf("the cluster took the changes more slowly than the trace has them, so some were made up to %s late", formatRounded(delay)))
	}
	return p.passTime(ctx, p.length)
}

// passTime returns once the trace has run for that long.
func (p *player) passTime(ctx context.Context, offset time.Duration) (err error) {
	const stepsPerReport = 10
	for reached := false; !reached && err == nil; {
		elapsed := p.now.Sub(p.start)
		p.show(fmt.Sprintf("%d/%d changes, at %s", p.result.Changes, p.changes, formatRounded(elapsed)), float64(p.result.Changes)/float64(max(p.changes, 1)))
		next := min(offset, elapsed+stepsPerReport*p.clock.Step)
		reached, err = next == offset, p.until(ctx, p.start.Add(next))
	}
	return err
}

// until annotates new pods on the way.
func (p *player) until(ctx context.Context, at time.Time) error {
	for {
		look, awaited := p.queues.nextLook(p.clock.Step)
		if !awaited || look.After(at) {
			return p.stepTo(ctx, at)
		}
		if err := p.stepTo(ctx, look); err != nil {
			return err
		}
		if err := p.annotatePods(ctx); err != nil {
			return err
		}
	}
}

func (p *player) stepTo(ctx context.Context, at time.Time) error {
	now, err := p.clock.Until(ctx, at)
	if err == nil {
		p.now = now
	}
	return err
}

func formatRounded(duration time.Duration) string {
	return durations.Format(duration.Round(time.Second))
}

// listed puts each of the first lines on a line of its own.
func listed(lines []string) string {
	var text strings.Builder
	for _, line := range lines[:min(len(lines), maxNamed)] {
		text.WriteString("\n  " + ui.Printable(line))
	}
	if more := len(lines) - maxNamed; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more", more)
	}
	return text.String()
}
