package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// Start starts whatever of a cluster is stopped, and returns when it can be used.
func (m *Manager) Start(ctx context.Context, name string, deadlines Deadlines) error {
	limited, cancel := deadlines.limit(ctx)
	defer cancel()
	return m.change(limited, name, func(c *Cluster) error { return c.start(ctx, limited, deadlines) })
}

func (c *Cluster) start(ctx, limited context.Context, deadlines Deadlines) error {
	var err error
	serves := c.daemonRuns()
	if serves {
		err = c.manager.run(limited, c.startAllStep("Starting stopped components"))
		// It may be on its way out, as after a stop that was interrupted.
		serves = limited.Err() != nil || !errors.Is(err, daemonapi.ErrUnreachable) && c.daemonRuns()
	}
	if !serves {
		c.WarnIfCrashed()
		c.warnOfExposure()
		if err = c.renewPrograms(limited); err == nil {
			err = c.relaunch(limited, nil)
		}
	}
	if err != nil {
		return err
	}
	return c.waitUsable(ctx, limited, deadlines, 0)
}

func (c *Cluster) startAllStep(title string, except ...string) step {
	request := "Ask the daemon to start every stopped component"
	if len(except) > 0 {
		request += " but " + strings.Join(except, ", ")
	}
	return step{
		title:  title,
		script: []string{remark(request)},
		do: func(ctx context.Context, _ func(int, int)) error {
			client, err := c.daemon(ctx)
			if err != nil {
				return err
			}
			return c.awaitComponents(ctx, func(ctx context.Context) error { return client.StartAll(ctx, except...) })
		},
	}
}

// relaunch starts a daemon for a cluster that has had one before.
func (c *Cluster) relaunch(ctx context.Context, handover *daemonapi.Handover) error {
	if err := c.manager.run(ctx, step{do: func(ctx context.Context, _ func(int, int)) error { return halt(ctx, c.Dir) }}); err != nil {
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
	return c.manager.run(ctx, launch)
}

// Stop ends a cluster's processes and keeps its data.
func (m *Manager) Stop(ctx context.Context, name string) error {
	err := m.change(ctx, name, func(c *Cluster) error { return m.run(ctx, haltStep(c.Dir)) })
	// A signal needs no knowledge of the format, so the daemon of any later kwokctl can be stopped.
	if dir, _ := m.WorkDir.Cluster(name); errors.Is(err, workdir.ErrNewer) && daemonRuns(dir) {
		m.Console.Warn(err.Error())
		return m.run(ctx, haltStep(dir))
	}
	return err
}

func haltStep(dir workdir.Dir) step {
	return step{
		title:  fmt.Sprintf("Stopping cluster %q", dir.Name()),
		script: []string{remark("Send SIGTERM to the holder of " + dir.DaemonLock() + " and wait for it")},
		do:     func(ctx context.Context, _ func(int, int)) error { return halt(ctx, dir) },
	}
}

// Component starts, stops or restarts one component of a running cluster.
func (m *Manager) Component(ctx context.Context, name string, action daemonapi.Action, component string) error {
	return m.change(ctx, name, func(c *Cluster) error {
		if err := c.requireComponent(component); err != nil {
			return err
		}
		if action == daemonapi.Stop && !c.daemonRuns() {
			return nil
		}
		if action != daemonapi.Stop {
			if err := c.reread(ctx, action, component); err != nil {
				return err
			}
		}
		var result daemonapi.Result
		titles := map[daemonapi.Action]string{daemonapi.Start: "Starting ", daemonapi.Stop: "Stopping ", daemonapi.Restart: "Restarting "}
		err := m.run(ctx, step{
			title:  titles[action] + component,
			script: []string{remark(fmt.Sprintf("Ask the daemon to %s %s", action, component))},
			do: func(ctx context.Context, _ func(int, int)) error {
				client, err := c.daemon(ctx)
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
				if err := c.renewPrograms(ctx); err != nil {
					return err
				}
				return halt(ctx, c.Dir)
			},
		})
		if err != nil || result.Handover == nil {
			return err
		}
		m.Console.Info(component + " ran inside the daemon, so that starts anew with the other components")
		return c.relaunch(ctx, result.Handover)
	})
}

func (c *Cluster) requireComponent(name string) error {
	if names := c.Config.Options.Components; !slices.Contains(names, name) {
		return fmt.Errorf("cluster %q has no component %q; it has %s", c.Dir.Name(), name, strings.Join(names, ", "))
	}
	return nil
}
