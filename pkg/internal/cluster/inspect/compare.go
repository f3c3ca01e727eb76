package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/report"
)

// CompareOptions describe a `kwokctl report --compare`.
type CompareOptions struct {
	Reports []string
	// Format and Out are as for SaveReport. With an empty Out, there is only the table.
	Format, Out string
	// Summary, unless empty, is a file to add the table to.
	Summary string
}

// Compare shows saved reports side by side. It prints a table, unless the page or the JSON goes to stdout.
func Compare(ctx context.Context, runner *step.Runner, options CompareOptions) error {
	runs, err := report.ReadRuns(options.Reports)
	if err != nil {
		return err
	}
	if out, err := os.Stat(options.Out); err == nil && out.Mode().IsRegular() {
		for _, run := range runs {
			if in, err := os.Stat(run.File); err == nil && os.SameFile(in, out) {
				return fmt.Errorf("--out %s is one of the reports to compare: name another file", options.Out)
			}
		}
	}
	comparison := report.Compare(runs)
	for _, note := range comparison.Notes {
		runner.Console.Warn(note)
	}
	if options.Out != "-" {
		if err := comparison.WriteTable(runner.Console.Out); err != nil {
			return err
		}
	}
	if options.Out != "" {
		if err := save(ctx, runner, comparison, options.Format, options.Out, ""); err != nil {
			return err
		}
	}
	if options.Summary == "" {
		return nil
	}
	return runner.Run(ctx, step.Func(func() error {
		return AppendSummary(options.Summary, comparison.WriteSummary)
	}, step.Comment("Add the table to "+options.Summary)))
}

// AppendSummary adds to the step summary of GitHub Actions.
func AppendSummary(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return fmt.Errorf("write the step summary: %w; unset GITHUB_STEP_SUMMARY to have none", err)
	}
	return errors.Join(write(file), file.Close())
}
