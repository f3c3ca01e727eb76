package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/ui"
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
		return context.Cause(ctx)
	}
	progress := func(int, int) {}
	if step.title != "" {
		shown := m.Console.Step(step.title)
		defer func() { shown.End(err) }()
		progress = func(done, total int) { shown.Progress(done, total, step.unit) }
	}
	if err = step.do(ctx, progress); err != nil && ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) {
		// Whatever failed did so because of this.
		return context.Cause(ctx)
	}
	return err
}

func writeLine(path string, content []byte) string {
	return ui.Command("printf", "%s", string(content)) + " > " + ui.Command(path)
}
