package cluster

import (
	"context"
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/artifact"
	"github.com/kwokctl/kwokctl/pkg/internal/process"
	"github.com/kwokctl/kwokctl/pkg/internal/ui"
)

// ExportBinaries writes the linked programs into a directory, where each runs alone.
func (m *Manager) ExportBinaries(ctx context.Context, dir string) error {
	export := step{
		title:  "Writing the programs to " + dir,
		script: []string{ui.Command("mkdir", "-p", dir)},
		do: func(context.Context, func(int, int)) error {
			_, err := artifact.Export(process.Self(), dir)
			return err
		},
	}
	for _, name := range artifact.Components() {
		export.script = append(export.script, remark("Copy kwokctl to "+filepath.Join(dir, name)))
	}
	return m.run(ctx, export)
}
