package programs

import (
	"context"
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
)

// Export writes the linked programs into a directory, each as an executable of its own.
func Export(ctx context.Context, runner *step.Runner, dir string) error {
	export := step.Step{
		Title:  "Writing the programs to " + dir,
		Script: []string{ui.Command("mkdir", "-p", dir)},
		Do: func(context.Context, step.Progress) error {
			_, err := download.Export(process.Self(), dir)
			return err
		},
	}
	for _, name := range download.Components() {
		export.Script = append(export.Script, step.Comment("Copy kwokctl to "+filepath.Join(dir, name)))
	}
	return runner.Run(ctx, export)
}
