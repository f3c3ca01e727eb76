package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/populate"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/programs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// restoreSpec is the new state that a restore or a reset gives a cluster.
type restoreSpec struct {
	change workdir.Change
	// data, if set, replaces etcd's data.
	data *etcdfile.Restore
	// load, if set, is then loaded through the API.
	load *k8sSnapshot
	// initial is true if this is the state that the cluster was created with.
	initial bool
	// stopped are the components that stay stopped.
	stopped []string
}

// RestoreSnapshot puts a snapshot's objects into a cluster: all of them, or none.
func (m *Manager) RestoreSnapshot(ctx context.Context, name string, file Snapshot, timeouts Timeouts) error {
	timeoutCtx, cancel := timeouts.withTimeout(ctx)
	defer cancel()
	return m.change(timeoutCtx, name, func(c *locked) error { return c.restore(ctx, timeoutCtx, file, timeouts) })
}

func (c *locked) restore(ctx, timeoutCtx context.Context, file Snapshot, timeouts Timeouts) error {
	next, err := c.checkSnapshot(timeoutCtx, file)
	if err != nil {
		return err
	}
	next.change, next.stopped = workdir.Restore, c.stoppedControllers(timeoutCtx)
	return c.replace(ctx, timeoutCtx, next, timeouts)
}

// stoppedControllers returns those that the user has stopped.
func (c *locked) stoppedControllers(ctx context.Context) []string {
	status := c.Status(ctx)
	// While the API server is stopped, every component is down, so we cannot tell which ones the user stopped.
	if status.IsStopped(componentname.KubeApiserver) {
		return nil
	}
	return slices.DeleteFunc(c.controllers(), func(name string) bool { return !status.IsStopped(name) })
}

// Reset leaves a cluster running with only the objects of a snapshot, or
// without a path, with those that it had when it had just been created.
func (m *Manager) Reset(ctx context.Context, name, path string, timeouts Timeouts) error {
	timeoutCtx, cancel := timeouts.withTimeout(ctx)
	defer cancel()
	return m.change(timeoutCtx, name, func(c *locked) error {
		if argument := plan.StoresElsewhere(c.Config); argument != "" {
			return fmt.Errorf("cluster %q cannot be reset, as %s keeps its data elsewhere: delete it, and create it again", name, argument)
		}
		if path == "" {
			path = c.Dir.InitialSnapshot()
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("cluster %q has no %s to return to, as an older kwokctl made it or the file was removed: give --from-snapshot, or delete it and create it again", name, path)
			}
		}
		next, err := c.checkSnapshot(timeoutCtx, Snapshot{Path: path})
		if err != nil {
			return err
		}
		next.initial = path == c.Dir.InitialSnapshot()
		if next.change = workdir.Reset; next.data == nil {
			next.data = new(m.Etcd.Empty())
		}
		return c.replace(ctx, timeoutCtx, next, timeouts)
	})
}

// checkSnapshot reads the whole file, and changes nothing.
func (c *locked) checkSnapshot(ctx context.Context, file Snapshot) (restoreSpec, error) {
	isEtcd, err := file.isEtcd()
	if err != nil {
		return restoreSpec{}, err
	}
	if isEtcd {
		data, err := c.acceptEtcd(file.Path)
		return restoreSpec{data: &data}, err
	}
	load, err := c.checkK8sSnapshot(ctx, file)
	return restoreSpec{load: load}, err
}

// replace keeps the old state as a backup until the cluster is healthy with the new.
func (c *locked) replace(ctx, timeoutCtx context.Context, next restoreSpec, timeouts Timeouts) error {
	m, wasRunning := c.manager, c.DaemonRunning()
	if err := programs.Refresh(timeoutCtx, c.Cluster); err != nil {
		return err
	}
	undoable := plan.StoresElsewhere(c.Config) == ""
	if !undoable {
		m.Console.Warn("the cluster keeps its data elsewhere, so a restore that fails cannot be undone")
	}
	err := c.restartWith(timeoutCtx, next, undoable)
	if err == nil && len(next.stopped) == 0 {
		err = c.waitUsable(ctx, timeoutCtx, timeouts)
	}
	if err == nil && !next.initial {
		err = m.Run(ctx, populate.UnreadObjectsStep(c.Cluster))
	}
	stops := !wasRunning && next.change == workdir.Restore
	if err == nil && !stops && len(next.stopped) == 0 {
		err = c.awaitRestartedPods(ctx, timeoutCtx, timeouts)
	}
	if err == nil && stops {
		err = m.Run(ctx, stopStep(c.Dir))
	}
	if err == nil && undoable {
		err = m.Run(ctx, c.commitStep(next.change))
	}
	if err == nil {
		m.Done(fmt.Sprintf("Cluster %q is %s", c.Dir.Name(), map[workdir.Change]string{workdir.Restore: "restored", workdir.Reset: "reset"}[next.change]))
		return nil
	}
	return errors.Join(err, m.Do(func() error {
		ctx := context.WithoutCancel(ctx)
		switch {
		case undoable:
			return c.rollBack(ctx, next.change, wasRunning, next.stopped)
		case wasRunning:
			return c.relaunch(ctx, &daemonapi.Handover{Stopped: next.stopped})
		}
		return stopProcesses(ctx, c.Dir)
	}))
}

// restartWith stops the cluster, and starts it with the new state.
func (c *locked) restartWith(ctx context.Context, next restoreSpec, undoable bool) error {
	m := c.manager
	if !c.DaemonRunning() && handle.Crashed(c.Dir) {
		// etcd must replay its write-ahead log before the backup's revision can be advanced. Ignore a failure: if
		// etcd no longer starts, this restore fixes it.
		_ = m.Do(func() error {
			return c.relaunch(ctx, &daemonapi.Handover{Stopped: append(c.controllers(), componentname.KubeApiserver)})
		})
	}
	release, err := c.stopKeepingPort(ctx)
	if err != nil {
		return err
	}
	defer release()
	var steps []step.Step
	if backup := c.Dir.Backup(next.change); next.data != nil {
		steps = append(steps,
			step.Func(backup.Move, step.Comment("Move the data to "+backup.Path())),
			c.writeDataStep(func() error { return c.writeData(*next.data, backup.EtcdData()) }))
	} else if undoable {
		steps = append(steps, c.backupStep(next.change))
	}
	launch, err := c.launchWithSnapshotSteps(next.load, next.data != nil, next.stopped)
	if err != nil {
		return err
	}
	return m.Run(ctx, append(steps, launch...)...)
}

// writeData gives a stopped cluster new data, whose revisions are past those of the directory replaced.
func (c *locked) writeData(data etcdfile.Restore, replaced string) error {
	if err := data.Write(c.Dir.EtcdData(), replaced); err != nil {
		return err
	}
	return c.catchUp(data.Latest)
}

func (c *locked) writeDataStep(write func() error) step.Step {
	data := step.Func(write, step.Comment("Write the new data to "+c.Dir.EtcdData()+", with its revision past the old one"))
	data.Title = "Writing etcd's data"
	return data
}

// initialDataSteps start a new cluster with the objects of --from-snapshot, except for the deferred
// components.
func (c *locked) initialDataSteps(ctx context.Context, deferred []string) ([]step.Step, error) {
	file := Snapshot{Path: c.Config.Options.FromSnapshot}
	if file.Path == "" {
		return c.launchWithSnapshotSteps(nil, true, deferred)
	}
	isEtcd, err := file.isEtcd()
	if err != nil {
		return nil, err
	}
	if !isEtcd {
		load, err := c.checkK8sSnapshot(ctx, file)
		if err != nil {
			return nil, err
		}
		return c.launchWithSnapshotSteps(load, true, deferred)
	}
	write := c.writeDataStep(func() error {
		data, err := c.acceptEtcd(file.Path)
		if err != nil {
			return err
		}
		return c.writeData(data, c.Dir.EtcdData())
	})
	write.Validate = func() error {
		_, err := c.prepareEtcd(file.Path, nil) // A dry run generates no CA.
		return err
	}
	launch, err := c.launchWithSnapshotSteps(nil, true, deferred)
	return slices.Insert(launch, 0, write), err
}

// launchWithSnapshotSteps start all but the deferred components. If load is set, a temporary daemon first
// loads that snapshot.
func (c *locked) launchWithSnapshotSteps(load *k8sSnapshot, empty bool, deferred []string) ([]step.Step, error) {
	launch, err := c.launchStep(&daemonapi.Handover{Stopped: deferred})
	if load == nil || err != nil {
		return []step.Step{launch}, err
	}
	if len(deferred) < len(c.controllers()) {
		launch.Title = "Starting the control plane with its controllers"
	}
	return []step.Step{c.loadStep(load, empty), launch}, nil
}

// controllers returns the components that act on objects, and so must not see a partly loaded snapshot.
func (c *locked) controllers() []string {
	return slices.DeleteFunc(slices.Clone(c.Config.Options.Components), func(name string) bool {
		return name == componentname.Etcd || name == componentname.KubeApiserver
	})
}
