package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

// saveK8s writes the cluster's objects to a new file in the k8s format.
func (c *Cluster) saveK8s(ctx context.Context, file Snapshot) error {
	target, err := c.Target()
	if err != nil {
		return err
	}
	return target.SaveObjects(ctx, file.Path, snapshot.SaveOptions{Filters: file.Filters})
}

// SaveObjects writes a new file in the k8s format.
func (t *Target) SaveObjects(ctx context.Context, path string, options snapshot.SaveOptions) error {
	options.Warn = t.manager.Console.Warn
	var count int
	err := t.manager.run(ctx, step{
		title:  "Saving objects",
		script: []string{remark(fmt.Sprintf("List the objects of %s and write them to %s", t.Connection.Host, ui.Command(path)))},
		do: func(ctx context.Context, _ func(int, int)) (err error) {
			count, err = snapshot.Save(ctx, t.Connection, path, options)
			return t.Explain(ctx, err)
		},
	})
	if err == nil && !t.manager.DryRun {
		t.manager.Console.Info(fmt.Sprintf("Saved %s to %s", ui.Count(count, "object"), path))
	}
	return err
}

// loading is a snapshot in the k8s format that has been checked whole.
type loading struct {
	Snapshot
	checked *snapshot.File
}

// checkK8s needs no server, as the cluster may be stopped or not made yet.
func checkK8s(ctx context.Context, file Snapshot) (*loading, error) {
	checked, err := snapshot.Check(ctx, file.Path)
	return &loading{file, checked}, err
}

// loadStep starts only etcd and the API server, as plan.ForRestore has them, and puts the objects in. It
// runs once, for a restore, a reset and --from-snapshot alike. If it fails, the caller undoes all of it.
func (c *Cluster) loadStep(load *loading, empty bool) step {
	return step{
		script: []string{
			remark("Start etcd and the API server on a private port, with admission off"),
			remark("Create or update the objects of " + ui.Command(load.Path)),
		},
		do: func(ctx context.Context, _ func(int, int)) error {
			defer func() { _ = load.checked.Close() }()
			var reserved ports.Reservations
			defer reserved.Release()
			port, err := reserved.Private(c.Config.Options.KubeApiserverBindAddress)
			if err != nil {
				return err
			}
			private := *c
			private.Config = plan.ForRestore(c.Config, port)
			steps, err := private.restoreLaunchSteps(empty)
			if err != nil {
				return err
			}
			return c.manager.run(ctx, append(steps, private.putObjectsStep(load))...)
		},
	}
}

func (c *Cluster) restoreLaunchSteps(empty bool) ([]step, error) {
	// A snapshot may hold objects of the simulator's kinds without their definitions, which it installs at its start.
	installs := empty && slices.Contains(c.actors(), componentname.KwokController)
	stopped := slices.DeleteFunc(c.actors(), func(name string) bool { return installs && name == componentname.KwokController })
	launch, err := c.launchStep(&daemonapi.Handover{Stopped: stopped, RestorePort: c.Config.Options.KubeApiserverPort})
	if err != nil || !installs {
		return []step{launch}, err
	}
	return []step{launch, {script: []string{remark("Ask the daemon to stop " + componentname.KwokController)}, do: func(ctx context.Context, _ func(int, int)) error {
		client, err := c.daemon(ctx)
		if err == nil {
			_, err = client.Do(ctx, daemonapi.Stop, componentname.KwokController)
		}
		return err
	}}}, nil
}

func (c *Cluster) putObjectsStep(load *loading) step {
	return step{
		title: "Restoring objects from " + load.Path,
		do: func(ctx context.Context, progress func(int, int)) error {
			connection, err := c.Connection()
			if err != nil {
				return err
			}
			return load.checked.Restore(ctx, connection, snapshot.RestoreOptions{Filters: load.Filters, Progress: progress, Warn: c.manager.Console.Warn})
		},
	}
}
