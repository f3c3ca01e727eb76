package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/programs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// backupStep backs up a stopped cluster before its data is changed in place.
func (c *locked) backupStep(change workdir.Change) step.Step {
	backup := c.Dir.Backup(change)
	return step.Step{
		Title:  "Taking a backup",
		Script: []string{ui.Command("cp", "-R", c.Dir.EtcdData(), c.Dir.ConfigFile(), backup.Path())},
		Do:     func(context.Context, step.Progress) error { return backup.Copy() },
	}
}

// commitStep makes a change final by removing its backup.
func (c *locked) commitStep(change workdir.Change) step.Step {
	backup := c.Dir.Backup(change)
	return step.Func(backup.Drop, ui.Command("rm", "-rf", backup.Path()))
}

// rollbackTarget says what a cluster returns to when a change is rolled back.
func rollbackTarget(change workdir.Change) string {
	if change == workdir.Upgrade {
		return "its old versions"
	}
	return "its old objects"
}

// rollBack undoes a failed change. With restart, it starts the cluster again, except for the stopped
// components.
func (c *locked) rollBack(ctx context.Context, change workdir.Change, restart bool, stopped []string) error {
	m, dir := c.manager, c.Dir
	if err := m.restoreBackup(ctx, dir); err != nil {
		return fmt.Errorf("the backup could not be put back yet, which %s tries again: %w", m.CommandFor(dir, "start", "cluster"), err)
	}
	m.Console.Warn(fmt.Sprintf("cluster %q stays at %s", dir.Name(), rollbackTarget(change)))
	stored, err := m.Load(dir)
	if err != nil || !restart {
		return err
	}
	old := &locked{Cluster: stored, manager: m, keptPort: c.keptPort}
	// Pass a handover so that the logs are kept: they show why the change failed.
	if err := programs.Refresh(ctx, old.Cluster); err != nil {
		return err
	}
	return old.relaunch(ctx, &daemonapi.Handover{Stopped: stopped})
}

// undoKilledChange rolls back a change whose command was killed. The caller must hold the lock, which
// proves that the change is not still running.
func (m *Manager) undoKilledChange(ctx context.Context, dir workdir.Dir) error {
	backup, pending := dir.PendingBackup()
	if !pending {
		return nil
	}
	if _, err := dir.Load(); errors.Is(err, workdir.ErrNewer) {
		return err
	}
	m.Console.Warn(fmt.Sprintf("the %s of cluster %q did not finish, so it returns to %s", backup.Change, dir.Name(), rollbackTarget(backup.Change)))
	return m.restoreBackup(ctx, dir)
}

func (m *Manager) restoreBackup(ctx context.Context, dir workdir.Dir) error {
	backup, pending := dir.PendingBackup()
	if !pending {
		return nil
	}
	return m.Run(ctx, step.Func(func() error {
		if err := stopProcesses(ctx, dir); err != nil {
			return err
		}
		// Clients may have seen revisions of the data that is being discarded, so advance the old data past them.
		// The backup has no data if it was never moved there, or is already back.
		if err := m.Etcd.Advance(backup.EtcdData(), dir.EtcdData()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			m.Console.Warn(fmt.Sprintf("resource versions go back (%v): restart any client that holds a watch", err))
		}
		return backup.PutBack()
	}, step.Comment("Put back the backup in "+backup.Path())))
}
