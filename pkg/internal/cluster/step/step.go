// Package step runs the side effects of commands as lists of steps. It is the
// only package that decides what a dry run skips.
package step

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

// Step is one side effect.
type Step struct {
	// Title is shown while a slow step runs. A quick step has none.
	Title string
	// Unit names what the step's progress counts, unless the title does.
	Unit string
	// Script describes the step as shell-like lines, which a dry run prints.
	Script []string
	// Do makes the change.
	Do func(ctx context.Context, progress Progress) error
	// Validate, if set, lets a dry run find the errors in the input that Do would find.
	Validate func() error
}

// Progress reports how much of a step is done.
type Progress = func(done, total int)

// Runner runs steps, or in a dry run prints them.
type Runner struct {
	Console *ui.Console
	// DryRun is the --dry-run flag. Other packages must not branch on it.
	DryRun bool
}

// Func returns a step that has no title and reports no progress.
func Func(do func() error, script ...string) Step {
	return Step{Script: script, Do: func(context.Context, Progress) error { return do() }}
}

// Comment returns a script line that a shell would skip.
func Comment(text string) string { return "# " + strings.ReplaceAll(text, "\n", "\n# ") }

// Run runs steps in order, and stops at the first error or when ctx ends.
func (r *Runner) Run(ctx context.Context, steps ...Step) error {
	if r.DryRun {
		return r.print(steps)
	}
	for _, step := range steps {
		for _, line := range step.Script {
			r.Console.Debug(line)
		}
		if err := r.runStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// Do calls do, except in a dry run. It is for work that has no place in the
// script because it depends on earlier steps having run, such as undoing them.
func (r *Runner) Do(do func() error) error {
	if r.DryRun {
		return nil
	}
	return do()
}

// Done tells the user what the steps achieved, except in a dry run.
func (r *Runner) Done(message string) {
	if !r.DryRun {
		r.Console.Info(message)
	}
}

func (r *Runner) print(steps []Step) error {
	var script strings.Builder
	for _, step := range steps {
		if step.Validate != nil {
			if err := step.Validate(); err != nil {
				return err
			}
		}
		for _, line := range step.Script {
			script.WriteString(line + "\n")
		}
	}
	if script.Len() == 0 {
		return nil
	}
	_, err := io.WriteString(r.Console.Out, script.String())
	return err
}

func (r *Runner) runStep(ctx context.Context, step Step) (err error) {
	if ctx.Err() != nil {
		return step.explainEnd(ctx, "")
	}
	progress := func(int, int) {}
	var reached atomic.Pointer[[2]int]
	if step.Title != "" {
		shown := r.Console.Step(step.Title)
		defer func() { shown.End(err) }()
		progress = func(done, total int) {
			reached.Store(&[2]int{done, total})
			shown.Progress(done, total, step.Unit)
		}
	}
	err = step.Do(ctx, progress)
	// An error that wraps the cause says more than the step's name would.
	if cause := context.Cause(ctx); err == nil || cause == nil || errors.Is(err, cause) && err.Error() != cause.Error() {
		return err
	}
	if count := reached.Load(); count != nil {
		return step.explainEnd(ctx, fmt.Sprintf(", %d of %d done", count[0], count[1]))
	}
	return step.explainEnd(ctx, "")
}

// explainEnd returns why ctx has ended. For a timeout, it also names the step.
func (s Step) explainEnd(ctx context.Context, progress string) error {
	name := s.Title
	if name == "" && len(s.Script) > 0 {
		name, _, _ = strings.Cut(strings.TrimPrefix(s.Script[0], "# "), "\n")
	}
	if name == "" {
		return TimedOut(ctx, context.Cause(ctx), "waiting for the cluster to become usable")
	}
	return TimedOut(ctx, context.Cause(ctx), fmt.Sprintf("at the step %q%s", name, progress))
}

// TimedOut returns err, unless the deadline of ctx has passed. Then it returns the timeout's cause and
// what was awaited.
func TimedOut(ctx context.Context, err error, awaited string) error {
	if err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%w (%s)", context.Cause(ctx), awaited)
}

// WriteCommand returns the script line that writes a file.
func WriteCommand(path string, content []byte) string {
	return ui.Command("printf", "%s", string(content)) + " > " + ui.Command(path)
}

// DefaultWait bounds a wait for which the user gave no timeout, so that a cluster that never becomes
// usable does not block a CI job forever.
const DefaultWait = 10 * time.Minute

// Warn prints warnings, also in a dry run.
func (r *Runner) Warn(warnings ...string) {
	for _, warning := range warnings {
		r.Console.Warn(warning)
	}
}
