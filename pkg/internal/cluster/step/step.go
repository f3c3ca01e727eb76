package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

// step is one side effect. All of them pass through Manager.run, which makes
// that the only place where a dry run differs.
type step struct {
	// title announces a slow step. A quick one has none.
	title string
	// unit names what its progress counts, unless the title does.
	unit string
	// script describes the step as shell-like lines.
	script []string
	do     func(ctx context.Context, progress func(done, total int)) error
}

// quick is a step that needs no announcement.
func quick(do func() error, script ...string) step {
	return step{script: script, do: func(context.Context, func(int, int)) error { return do() }}
}

// remark is a script line that a shell would skip.
func remark(text string) string { return "# " + strings.ReplaceAll(text, "\n", "\n# ") }

func (m *Manager) run(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		for _, line := range step.script {
			if !m.DryRun {
				m.Console.Debug(line)
			} else if _, err := fmt.Fprintln(m.Console.Out, line); err != nil {
				return err
			}
		}
		if m.DryRun {
			continue
		}
		if err := m.runStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) runStep(ctx context.Context, step step) (err error) {
	if ctx.Err() != nil {
		return step.explainEnd(ctx, "")
	}
	progress := func(int, int) {}
	var reached atomic.Pointer[[2]int]
	if step.title != "" {
		shown := m.Console.Step(step.title)
		defer func() { shown.End(err) }()
		progress = func(done, total int) {
			reached.Store(&[2]int{done, total})
			shown.Progress(done, total, step.unit)
		}
	}
	err = step.do(ctx, progress)
	// An error that adds to the cause already says more than the step's name.
	if cause := context.Cause(ctx); err == nil || cause == nil || errors.Is(err, cause) && err.Error() != cause.Error() {
		return err
	}
	if count := reached.Load(); count != nil {
		return step.explainEnd(ctx, fmt.Sprintf(", %d of %d done", count[0], count[1]))
	}
	return step.explainEnd(ctx, "")
}

// explainEnd returns why ctx has ended. For a timeout, it also names the step.
func (s step) explainEnd(ctx context.Context, progress string) error {
	name := s.title
	if name == "" && len(s.script) > 0 {
		name, _, _ = strings.Cut(strings.TrimPrefix(s.script[0], "# "), "\n")
	}
	if name == "" {
		return timedOut(ctx, context.Cause(ctx), "waiting for the cluster to become usable")
	}
	return timedOut(ctx, context.Cause(ctx), fmt.Sprintf("at the step %q%s", name, progress))
}

// timedOut replaces the error of a wait whose timeout has passed by one that says what it was waiting for.
func timedOut(ctx context.Context, err error, awaited string) error {
	if err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%w (%s)", context.Cause(ctx), awaited)
}

func writeLine(path string, content []byte) string {
	return ui.Command("printf", "%s", string(content)) + " > " + ui.Command(path)
}
