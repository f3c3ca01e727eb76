package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/replaying"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/recording"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

// ReplaySnapshot restores a recording's first state, and then makes each of its changes as it was, while only etcd and
// the API server run. With firstOnly it makes none of them.
func (m *Manager) ReplaySnapshot(ctx context.Context, name, path string, firstOnly bool) error {
	return m.change(ctx, name, func(c *locked) error {
		file := Snapshot{Path: path}
		isEtcd, err := file.isEtcd()
		if err != nil {
			return err
		} else if isEtcd {
			return fmt.Errorf("%s is in the etcd format, which has no changes: use `kwokctl snapshot restore`", path)
		}
		if file.start, err = c.Now(ctx); err != nil {
			return err
		}
		recorded := &recording.File{}
		if !firstOnly {
			if recorded, err = readRecording(path, file.start); err != nil {
				return err
			}
		}
		if recorded.Changes() == 0 {
			return c.restore(ctx, ctx, file, Timeouts{})
		}
		return c.replayChanges(ctx, file, recorded)
	})
}

func readRecording(path string, start time.Time) (*recording.File, error) {
	input, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = input.Close() }()
	recorded, err := recording.Read(input, start)
	if err == nil && recorded.Content == snapshot.WorkloadRecording {
		err = snapshot.ErrOnlyWorkloads
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return recorded, nil
}

func (c *locked) replayChanges(ctx context.Context, file Snapshot, recorded *recording.File) error {
	changes, err := recorded.Exact()
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	target, err := c.Target()
	if err != nil {
		return err
	}
	var copier recording.Copier
	play, err := replaying.Prepare(ctx, target, file.Path, changes, replay.Options{Speed: 1, Write: copier.Write})
	if err != nil {
		return err
	}
	stopped := c.stoppedControllers(ctx)
	load, err := c.checkK8sSnapshot(ctx, file)
	switch {
	case errors.Is(err, snapshot.ErrNoObjects):
		err = c.relaunch(ctx, &daemonapi.Handover{Stopped: c.controllers()})
	case err != nil:
		return err
	default:
		err = c.replace(ctx, ctx, restoreSpec{change: workdir.Restore, load: load, stopped: c.controllers()}, Timeouts{})
	}
	if err == nil {
		err = c.Run(ctx, step.Func(func() error { return copier.Start(ctx, target.Connection, recorded) }), play)
	}
	// The controllers come back after an interrupt too.
	if resumeErr := c.relaunch(context.WithoutCancel(ctx), &daemonapi.Handover{Stopped: stopped}); err != nil || resumeErr != nil || len(stopped) > 0 {
		return errors.Join(err, resumeErr)
	}
	return c.waitUsable(ctx, ctx, Timeouts{})
}
