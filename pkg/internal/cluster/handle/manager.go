// Package cluster is the lifecycle of clusters, as seen from the command line:
// it creates, starts, inspects, stops and deletes them through their
// directories and daemons.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// Manager acts on the clusters of one work directory.
type Manager struct {
	WorkDir workdir.WorkDir
	Console *ui.Console
	// Environ is the environment that daemons start from.
	Environ []string
	// ImpliedName is the cluster that the user's commands act on without --name.
	ImpliedName string
	// Etcd works on the data of stopped clusters.
	Etcd etcdfile.Editor
	// EmulationGap tells what needs a real release.
	EmulationGap binaries.EmulationGap
	// DryRun prints what would be done, and changes nothing.
	DryRun bool
}

// Cluster is a cluster that exists.
type Cluster struct {
	Dir    workdir.Dir
	Config *v1alpha1.KwokctlConfiguration

	manager *Manager
	// keptObjects are those of kwok's kinds that a create stores, for a dry run to tell a container's mounts by.
	keptObjects []kwokkind.Object
	keptPort    *ports.PendingReservation
	// restoredDown are the nodes that were not Ready in the snapshot that a create began with.
	restoredDown sets.Set[string]
}

// Open finds a cluster by name.
func (m *Manager) Open(name string) (*Cluster, error) {
	dir, err := m.WorkDir.Cluster(name)
	if err != nil {
		return nil, err
	}
	cluster, err := m.load(dir)
	if err != nil {
		return nil, err
	}
	if maker := cluster.Config.Status.Version; maker != version.Kwokctl() {
		m.Console.Warn(fmt.Sprintf("cluster %q was made by kwokctl %s, and this is %s", name, maker, version.Kwokctl()))
	}
	return cluster, nil
}

// Chooser decides and fetches the programs that options ask for.
func (m *Manager) Chooser(options v1alpha1.KwokctlOptions, patches []v1alpha1.ComponentPatch) binaries.Chooser {
	return binaries.Chooser{
		Options: options, Patches: patches, EmulationGap: m.EmulationGap, DefaultCache: m.WorkDir.Cache(), Console: m.Console, LookOnly: m.DryRun,
	}
}

func (m *Manager) load(dir workdir.Dir) (*Cluster, error) {
	if !dir.Exists() {
		return nil, m.missing(dir)
	}
	stored, err := dir.Load()
	if err != nil {
		return nil, err
	}
	return &Cluster{Dir: dir, Config: stored, manager: m}, nil
}

func (m *Manager) missing(dir workdir.Dir) error {
	return fmt.Errorf("cluster %q does not exist: create it with %s, or see kwokctl get clusters", dir.Name(), m.commandFor(dir, "create", "cluster"))
}

// change runs an action that no other command may overlap with.
func (m *Manager) change(ctx context.Context, name string, action func(*Cluster) error) error {
	dir, err := m.WorkDir.Cluster(name)
	if err != nil {
		return err
	}
	unlock, err := m.lock(ctx, dir, dir.Lock)
	if errors.Is(err, fs.ErrNotExist) {
		return m.missing(dir)
	}
	if err != nil {
		return err
	}
	defer unlock()
	if err := dir.RequireOwn(); err != nil {
		return err
	}
	if err := m.undoKilledChange(ctx, dir); err != nil {
		return err
	}
	cluster, err := m.Open(name)
	if err != nil {
		return err
	}
	defer cluster.keepPort(ctx)()
	return action(cluster)
}

func (m *Manager) lock(ctx context.Context, dir workdir.Dir, take func(context.Context, func()) (func(), error)) (func(), error) {
	if m.DryRun {
		return func() {}, nil
	}
	return take(ctx, func() {
		m.Console.Info(fmt.Sprintf("Waiting for another kwokctl command to finish with cluster %q", dir.Name()))
	})
}
