package handle

import (
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

const (
	// DefaultName is the cluster that commands act on without --name.
	DefaultName = "kwok"
	// NameVariable replaces DefaultName.
	NameVariable = "KWOK_CLUSTER"
)

// CommandLine returns the command that the user would type to act on a cluster. It works whether or not
// NameVariable is set.
func (m *Manager) CommandLine(dir workdir.Dir, words ...string) string {
	line := []string{"kwokctl"}
	if dir.Name() != DefaultName || dir.Name() != m.ImpliedName {
		line = append(line, "--name", dir.Name())
	}
	return ui.Command(append(line, words...)...)
}

// CommandFor is CommandLine in backquotes, for use in a sentence.
func (m *Manager) CommandFor(dir workdir.Dir, words ...string) string {
	return "`" + m.CommandLine(dir, words...) + "`"
}

// CommandFor is Manager.CommandFor for this cluster.
func (c *Cluster) CommandFor(words ...string) string { return c.Manager.CommandFor(c.Dir, words...) }
