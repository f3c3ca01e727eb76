package cluster

import (
	"context"
	"fmt"

	"github.com/kwokctl/kwokctl/pkg/internal/snapshot"
	"github.com/kwokctl/kwokctl/pkg/internal/ui"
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

// loadK8sStep checks a file in the k8s format whole, and returns the step that
// puts its objects in. The check needs no server, as the cluster may be stopped
// or not made yet. The step runs once, while only etcd and the API server do, for a
// restore, a reset and --from-snapshot alike. If it fails, the caller undoes all of it.
func (c *Cluster) loadK8sStep(ctx context.Context, file Snapshot) (step, error) {
	checked, err := snapshot.Check(ctx, file.Path)
	if err != nil {
		return step{}, err
	}
	return step{
		title:  "Restoring objects from " + file.Path,
		script: []string{remark("Create or update the objects of " + ui.Command(file.Path))},
		do: func(ctx context.Context, progress func(int, int)) error {
			defer func() { _ = checked.Close() }()
			connection, err := c.Connection()
			if err != nil {
				return err
			}
			return checked.Restore(ctx, connection, snapshot.RestoreOptions{Filters: file.Filters, Progress: progress, Warn: c.manager.Console.Warn})
		},
	}, nil
}
