// Package cluster is the lifecycle of clusters: create, start, stop, delete,
// upgrade, restore, reset, and the restart after a crash. Each of these holds
// the lock of the cluster's directory.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// Manager runs the lifecycle of the clusters of one work directory.
type Manager struct {
	*handle.Manager
	// Etcd edits the data of stopped clusters.
	Etcd etcdfile.Editor
}

// locked is a cluster whose directory this command has locked, so that it may change it.
type locked struct {
	*handle.Cluster
	manager *Manager
	// storedObjects are the objects of kwok's kinds that a create stores. They decide
	// a container's mounts, and a dry run cannot read them from their file.
	storedObjects []kwokkind.Object
	keptPort      *ports.PendingReservation
}

// change runs an action on an existing cluster while it holds the cluster's lock.
func (m *Manager) change(ctx context.Context, name string, action func(*locked) error) error {
	dir, err := m.WorkDir.Cluster(name)
	if err != nil {
		return err
	}
	unlock, err := m.lock(ctx, dir, dir.Lock)
	if errors.Is(err, fs.ErrNotExist) {
		return m.NotFound(dir)
	}
	if err != nil {
		return err
	}
	defer unlock()
	cluster, err := m.openLocked(ctx, dir)
	if err != nil {
		return err
	}
	defer cluster.keepPort(ctx)()
	return action(cluster)
}

// openLocked opens a cluster whose lock the caller holds, after it has rolled back a change that was killed.
func (m *Manager) openLocked(ctx context.Context, dir workdir.Dir) (*locked, error) {
	if err := dir.RequireOwn(); err != nil {
		return nil, err
	}
	if err := m.undoKilledChange(ctx, dir); err != nil {
		return nil, err
	}
	opened, err := m.Open(dir.Name())
	if err != nil {
		return nil, err
	}
	return &locked{Cluster: opened, manager: m}, nil
}

func (m *Manager) lock(ctx context.Context, dir workdir.Dir, take func(context.Context, func()) (func(), error)) (unlock func(), err error) {
	unlock = func() {}
	err = m.Do(func() (err error) {
		unlock, err = take(ctx, func() {
			m.Console.Info(fmt.Sprintf("Waiting for another kwokctl command to finish with cluster %q", dir.Name()))
		})
		return err
	})
	return unlock, err
}
