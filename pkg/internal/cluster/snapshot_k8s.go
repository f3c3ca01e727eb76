package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

// SaveObjects writes a new file in the k8s format.
func SaveObjects(ctx context.Context, t *handle.Target, path string, options snapshot.SaveOptions) error {
	options.Warn = t.Console.Warn
	var count int
	err := t.Run(ctx, step.Step{
		Title:  "Saving objects",
		Script: []string{step.Comment(fmt.Sprintf("List the objects of %s and write them to %s", t.Connection.Host, ui.Command(path)))},
		Do: func(ctx context.Context, _ step.Progress) (err error) {
			count, err = snapshot.Save(ctx, t.Connection, path, options)
			return t.Explain(ctx, err)
		},
	})
	if err == nil {
		t.Done(fmt.Sprintf("Saved %s to %s", ui.Count(count, "object"), path))
	}
	return err
}

// k8sSnapshot is a snapshot in the k8s format that has been validated.
type k8sSnapshot struct {
	Snapshot
	checked *snapshot.File
}

// checkK8sSnapshot needs no server, as the cluster may be stopped or not yet created.
func (c *locked) checkK8sSnapshot(ctx context.Context, file Snapshot) (*k8sSnapshot, error) {
	now, err := c.nextStart()
	if err != nil {
		return nil, err
	}
	checked, err := snapshot.Check(ctx, file.Path, cmp.Or(file.start, now))
	if err != nil {
		return nil, err
	}
	if checked.HasChanges && file.start.IsZero() {
		c.Console.Warn("the file is a recording: its first state is restored, and its changes are not replayed; `kwokctl snapshot replay` does both")
	}
	if err := c.checkSnapshotTime(file.Path, checked.Latest()); err != nil {
		return nil, errors.Join(err, checked.Close())
	}
	return &k8sSnapshot{file, checked}, nil
}

// loadStep starts only etcd and the API server, configured by plan.ForRestore, and loads the objects.
// Restore, reset and --from-snapshot all use it. It can run only once; if it fails, the caller rolls back.
func (c *locked) loadStep(load *k8sSnapshot, empty bool) step.Step {
	return step.Step{
		Script: []string{
			step.Comment("Start etcd and the API server on a private port, with admission off"),
			step.Comment("Create or update the objects of " + ui.Command(load.Path)),
		},
		Do: func(ctx context.Context, _ step.Progress) error {
			defer func() { _ = load.checked.Close() }()
			if err := c.catchUp(load.checked.Latest()); err != nil {
				return err
			}
			var reserved ports.Reservations
			defer reserved.Release()
			port, err := reserved.Private(c.Config.Options.KubeApiserverBindAddress)
			if err != nil {
				return err
			}
			private := *c
			private.Cluster = c.manager.New(c.Dir, plan.ForRestore(c.Config, port))
			steps, err := private.restoreLaunchSteps(empty)
			if err != nil {
				return err
			}
			return c.Run(ctx, append(steps, private.putObjectsStep(load))...)
		},
	}
}

func (c *locked) restoreLaunchSteps(empty bool) ([]step.Step, error) {
	// A snapshot may hold objects of the simulator's kinds without their CRDs. Start the simulator briefly, as
	// it installs them.
	installs := empty && slices.Contains(c.controllers(), componentname.KwokController)
	stopped := slices.DeleteFunc(c.controllers(), func(name string) bool { return installs && name == componentname.KwokController })
	launch, err := c.launchStep(&daemonapi.Handover{Stopped: stopped, RestorePort: c.Config.Options.KubeApiserverPort})
	if err != nil || !installs {
		return []step.Step{launch}, err
	}
	return []step.Step{launch, {Script: []string{step.Comment("Ask the daemon to stop " + componentname.KwokController)}, Do: func(ctx context.Context, _ step.Progress) error {
		client, err := c.Daemon(ctx)
		if err == nil {
			_, err = client.Do(ctx, daemonapi.Stop, componentname.KwokController)
		}
		return err
	}}}, nil
}

func (c *locked) putObjectsStep(load *k8sSnapshot) step.Step {
	return step.Step{
		Title: "Restoring objects from " + load.Path,
		Do: func(ctx context.Context, progress step.Progress) error {
			connection, err := c.Connection()
			if err != nil {
				return err
			}
			return load.checked.Restore(ctx, connection, snapshot.RestoreOptions{Filters: load.Filters, Progress: progress, Warn: c.Console.Warn})
		},
	}
}
