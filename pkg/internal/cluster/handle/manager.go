// Package handle opens the clusters of a work directory, and gives the other
// packages their configuration, status and clients.
package handle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// Manager opens the clusters of one work directory.
type Manager struct {
	*step.Runner
	WorkDir workdir.WorkDir
	// Environ is the environment that daemons and other programs inherit.
	Environ []string
	// ImpliedName is the cluster that the user's commands act on without --name.
	ImpliedName string
	// EmulationGap tells which options need a real release instead of an emulated one.
	EmulationGap binaries.EmulationGap
}

// Cluster is one cluster of the work directory, running or not.
type Cluster struct {
	*step.Runner
	Manager *Manager
	Dir     workdir.Dir
	Config  *v1alpha1.KwokctlConfiguration
}

// New returns the cluster with the given directory and configuration, which need not be stored yet.
func (m *Manager) New(dir workdir.Dir, stored *v1alpha1.KwokctlConfiguration) *Cluster {
	return &Cluster{Runner: m.Runner, Manager: m, Dir: dir, Config: stored}
}

// Open finds a cluster by name.
func (m *Manager) Open(name string) (*Cluster, error) {
	dir, err := m.WorkDir.Cluster(name)
	if err != nil {
		return nil, err
	}
	cluster, err := m.Load(dir)
	if err != nil {
		return nil, err
	}
	if creator := cluster.Config.Status.Version; creator != version.Kwokctl() {
		m.Console.Warn(fmt.Sprintf("cluster %q was made by kwokctl %s, and this is %s", name, creator, version.Kwokctl()))
	}
	return cluster, nil
}

// Chooser returns what chooses and fetches the programs that the options ask for.
func (m *Manager) Chooser(options v1alpha1.KwokctlOptions, patches []v1alpha1.ComponentPatch) binaries.Chooser {
	return binaries.Chooser{
		Options: options, Patches: patches, EmulationGap: m.EmulationGap, DefaultCache: m.WorkDir.Cache(), Console: m.Console, LookOnly: m.DryRun,
	}
}

// Load reads the cluster in a directory.
func (m *Manager) Load(dir workdir.Dir) (*Cluster, error) {
	if !dir.Exists() {
		return nil, m.NotFound(dir)
	}
	stored, err := dir.Load()
	if err != nil {
		return nil, err
	}
	return m.New(dir, stored), nil
}

// NotFound is the error for a cluster that does not exist.
func (m *Manager) NotFound(dir workdir.Dir) error {
	return fmt.Errorf("cluster %q does not exist: create it with %s, or see kwokctl get clusters", dir.Name(), m.CommandFor(dir, "create", "cluster"))
}

// InContainer reports whether the cluster's daemon runs in a container.
func (c *Cluster) InContainer() bool { return config.InContainer(c.Config.Options.Runtime) }

// SaveStep stores Config.
func (c *Cluster) SaveStep() step.Step {
	return step.Func(func() error { return c.Dir.Save(c.Config) }, step.Comment("Save the configuration to "+c.Dir.ConfigFile()))
}

// RequireComponent fails unless the cluster has the named component.
func (c *Cluster) RequireComponent(name string) error {
	if names := c.Config.Options.Components; !slices.Contains(names, name) {
		return fmt.Errorf("cluster %q has no component %q; it has %s", c.Dir.Name(), name, strings.Join(names, ", "))
	}
	return nil
}

// LogNames returns the names of the cluster's logs.
func (c *Cluster) LogNames() []string {
	names := append(slices.Clone(c.Config.Options.Components), workdir.DaemonLog)
	if c.Config.Options.KubeAuditPolicy != "" {
		names = append(names, workdir.AuditLog)
	}
	return names
}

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
