package step

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

func newRunner(dryRun bool) (runner *Runner, output *strings.Builder) {
	output = &strings.Builder{}
	return &Runner{Console: ui.NewConsole(ui.Streams{Out: output, Err: output}, func(string) string { return "" }), DryRun: dryRun}, output
}

func TestRunStopsAtTheFirstError(t *testing.T) {
	runner, _ := newRunner(false)
	var ran string
	record := func(name string, err error) Step {
		return Func(func() error {
			ran += name
			return err
		})
	}
	testutil.WantError(t, runner.Run(t.Context(), record("a", nil), record("b", errors.New("b failed")), record("c", nil)), "b failed")
	if ran != "ab" {
		t.Errorf("ran %q, want ab", ran)
	}
}

func TestDryRunOnlyPrints(t *testing.T) {
	runner, output := newRunner(true)
	fail := func() error { return errors.New("it ran") }
	testutil.NoError(t, runner.Run(t.Context(), Func(fail, "rm a"), Func(fail, Comment("two\nlines"))))
	testutil.NoError(t, runner.Do(fail))
	runner.Done("Removed a")
	testutil.WantError(t, runner.Run(t.Context(), Func(fail, "rm b"), Step{Validate: fail}), "it ran")
	if got, want := output.String(), "rm a\n# two\n# lines\n"; got != want {
		t.Errorf("printed %q, want %q", got, want)
	}
}

func TestTimeoutNamesTheStepAndItsProgress(t *testing.T) {
	runner, _ := newRunner(false)
	ctx, cancel := context.WithTimeoutCause(t.Context(), 500*time.Millisecond, errors.New("too slow"))
	defer cancel()
	err := runner.Run(ctx, Step{Title: "Scaling", Do: func(ctx context.Context, progress Progress) error {
		progress(1, 3)
		<-ctx.Done()
		return ctx.Err()
	}})
	testutil.WantError(t, err, `too slow (at the step "Scaling", 1 of 3 done)`)
}
