package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/exposure"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/programs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// Start starts a stopped cluster or its stopped components, and returns when it can be used.
func (m *Manager) Start(ctx context.Context, name string, timeouts Timeouts) error {
	timeoutCtx, cancel := timeouts.withTimeout(ctx)
	defer cancel()
	return m.change(timeoutCtx, name, func(c *locked) error { return c.start(ctx, timeoutCtx, timeouts) })
}

func (c *locked) start(ctx, timeoutCtx context.Context, timeouts Timeouts) error {
	var err error
	running := c.DaemonRunning()
	if running {
		err = c.Run(timeoutCtx, c.startAllStep("Starting stopped components"))
		// The daemon may be exiting, for example after an interrupted stop.
		running = timeoutCtx.Err() != nil || !errors.Is(err, daemonapi.ErrUnreachable) && c.DaemonRunning()
	}
	if !running {
		c.WarnIfCrashed()
		if err := programs.CheckRunImages(timeoutCtx, c.Cluster, false); err != nil {
			return err
		}
		exposure.Warn(c.Cluster)
		if err = programs.Refresh(timeoutCtx, c.Cluster); err == nil {
			err = c.relaunch(timeoutCtx, nil)
		}
	}
	if err == nil {
		err = c.waitUsable(ctx, timeoutCtx, timeouts)
	}
	if err != nil || running {
		return err
	}
	return c.awaitRestartedPods(ctx, timeoutCtx, timeouts)
}

func (c *locked) startAllStep(title string) step.Step {
	return step.Step{
		Title:  title,
		Script: []string{step.Comment("Ask the daemon to start every stopped component")},
		Do: func(ctx context.Context, _ step.Progress) error {
			client, err := c.Daemon(ctx)
			if err != nil {
				return err
			}
			return c.awaitComponents(ctx, client.StartAll)
		},
	}
}

// relaunch starts a daemon for a cluster that has had one before.
func (c *locked) relaunch(ctx context.Context, handover *daemonapi.Handover) error {
	if err := c.Run(ctx, step.Step{Do: func(ctx context.Context, _ step.Progress) error { return stopProcesses(ctx, c.Dir) }}); err != nil {
		return err
	}
	release, err := c.reclaimPort(ctx)
	if err != nil {
		return err
	}
	defer release()
	launch, err := c.launchStep(handover)
	if err != nil {
		return err
	}
	return c.Run(ctx, launch)
}

// Stop ends a cluster's processes and keeps its data.
func (m *Manager) Stop(ctx context.Context, name string) error {
	err := m.change(ctx, name, func(c *locked) error { return m.Run(ctx, stopStep(c.Dir)) })
	// A signal also stops the daemon of a newer kwokctl, whose stored configuration we cannot read.
	if dir, _ := m.WorkDir.Cluster(name); errors.Is(err, workdir.ErrNewer) && handle.DaemonRunning(dir) {
		m.Console.Warn(err.Error())
		return m.Run(ctx, stopStep(dir))
	}
	return err
}

func stopStep(dir workdir.Dir) step.Step {
	return step.Step{
		Title:  fmt.Sprintf("Stopping cluster %q", dir.Name()),
		Script: []string{step.Comment("Send SIGTERM to the holder of " + dir.DaemonLock() + " and wait for it")},
		Do:     func(ctx context.Context, _ step.Progress) error { return stopProcesses(ctx, dir) },
	}
}

// Component starts, stops or restarts one component of a running cluster.
func (m *Manager) Component(ctx context.Context, name string, action daemonapi.Action, component string) error {
	return m.change(ctx, name, func(c *locked) error {
		if err := c.RequireComponent(component); err != nil {
			return err
		}
		if action == daemonapi.Stop && !c.DaemonRunning() {
			return nil
		}
		if action != daemonapi.Stop {
			if err := c.Do(func() error { return programs.Reread(ctx, c.Cluster, action, component) }); err != nil {
				return err
			}
		}
		var result daemonapi.Result
		titles := map[daemonapi.Action]string{daemonapi.Start: "Starting ", daemonapi.Stop: "Stopping ", daemonapi.Restart: "Restarting "}
		err := m.Run(ctx, step.Step{
			Title:  titles[action] + component,
			Script: []string{step.Comment(fmt.Sprintf("Ask the daemon to %s %s", action, component))},
			Do: func(ctx context.Context, _ step.Progress) error {
				client, err := c.Daemon(ctx)
				if err != nil {
					return err
				}
				err = c.awaitComponents(ctx, func(ctx context.Context) (err error) {
					result, err = client.Do(ctx, action, component)
					return err
				})
				if err != nil || result.Handover == nil {
					return err
				}
				// The next daemon is this kwokctl, which may link another release than the present one.
				if err := programs.Refresh(ctx, c.Cluster); err != nil {
					return err
				}
				return stopProcesses(ctx, c.Dir)
			},
		})
		if err != nil || result.Handover == nil {
			return err
		}
		m.Console.Info(component + " ran inside the daemon, so the daemon restarts with the other components")
		return c.relaunch(ctx, result.Handover)
	})
}
