package cluster

import (
	"context"
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
)

// ExportBinaries writes the linked programs into a directory, where each runs alone.
func (m *Manager) ExportBinaries(ctx context.Context, dir string) error {
	export := step{
		title:  "Writing the programs to " + dir,
		script: []string{ui.Command("mkdir", "-p", dir)},
		do: func(context.Context, func(int, int)) error {
			_, err := download.Export(process.Self(), dir)
			return err
		},
	}
	for _, name := range download.Components() {
		export.script = append(export.script, remark("Copy kwokctl to "+filepath.Join(dir, name)))
	}
	return m.run(ctx, export)
}
