package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inputs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/runimage"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// stopGracePeriod is how long a daemon has to stop its components before it is killed.
const stopGracePeriod = time.Minute

// launchStep starts the daemon and waits until its components are healthy.
func (c *locked) launchStep(handover *daemonapi.Handover) (step.Step, error) {
	// The daemon chooses the ports that are not fixed. The script shows placeholders for them.
	var placeholders ports.Reservations
	defer placeholders.Release()
	chosen, err := plan.ChoosePorts(c.Config.Options, func(string, uint32) error { return nil }, placeholders.Private)
	if err != nil {
		return step.Step{}, err
	}
	planned, err := plan.New(c.Config, c.Dir, chosen)
	if err != nil {
		return step.Step{}, err
	}
	prepare := step.Func(func() error { return nil })
	if c.InContainer() {
		tunnel, err := placeholders.Private(container.TunnelHost)
		if err != nil {
			return step.Step{}, err
		}
		if prepare, err = c.containerStep(planned, container.Ports{Ports: chosen, Tunnel: tunnel}); err != nil {
			return step.Step{}, err
		}
	}
	return step.Step{
		Title:  "Starting the control plane",
		Script: append(prepare.Script, launchScript(planned, c.Dir)...),
		Do: func(ctx context.Context, progress step.Progress) error {
			// Children of a killed daemon would still hold their ports and etcd's files.
			if err := stopProcesses(ctx, c.Dir); err != nil {
				return err
			}
			if err := inputs.RefreshSchedulerConfig(c.Cluster); err != nil {
				return err
			}
			if err := prepare.Do(ctx, progress); err != nil {
				return err
			}
			return c.launch(ctx, planned, handover)
		},
	}, nil
}

func launchScript(planned *plan.Plan, dir workdir.Dir) []string {
	script := []string{step.Comment("Start the daemon in " + string(dir) + ", which runs:")}
	for _, file := range planned.Files {
		script = append(script, step.Comment("Write "+file.Path))
	}
	for _, component := range planned.Components {
		where, args := "inside the daemon", component.Args
		if component.ChildReason != "" {
			where, args = "as a child: "+component.ChildReason, component.ChildArgs()
		}
		words := slices.Concat([]string{cmp.Or(component.Path, component.Name)}, args)
		if len(component.Env) > 0 {
			words = slices.Concat([]string{"env"}, component.Env, words)
		}
		script = append(script, step.Comment(fmt.Sprintf("%s %s (%s), %s", component.Name, cmp.Or(component.Version, "of unknown version"), component.Source, where)), ui.Command(words...))
	}
	return script
}

func (c *locked) launch(ctx context.Context, planned *plan.Plan, handover *daemonapi.Handover) error {
	if handover == nil {
		handover = &daemonapi.Handover{}
		if err := c.clearLogs(); err != nil {
			return err
		}
	}
	argument, err := json.Marshal(handover)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Dir.Logs(), 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(c.Dir.Log(workdir.DaemonLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	// The real path, unlike process.Self, gives the daemon our name in ps.
	self, err := os.Executable()
	if err != nil {
		return err
	}
	env := daemonEnv(c.manager.Environ)
	if len(planned.RunImages) > 0 {
		env = append(env, runimage.ProxyEnv(c.manager.Environ)...)
	}
	if simulator, _ := planned.Component(componentname.KwokController); !c.InContainer() {
		env = append(env, simulator.Env...)
	}
	daemon, err := process.Detach(self, []string{"kwokctl", daemonapi.DaemonCommand, string(c.Dir), string(argument)}, env, string(c.Dir), log)
	if err != nil {
		return fmt.Errorf("start the daemon: %w", err)
	}
	return c.WithinQuota(ctx, func(ctx context.Context) error { return c.awaitDaemon(ctx, daemon) })
}

// awaitDaemon waits for readiness, an early exit or the end of ctx. After an
// error the daemon is gone.
func (c *locked) awaitDaemon(ctx context.Context, daemon *process.Detached) error {
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for {
		if client, err := daemonapi.Dial(c.Dir); err == nil && client.WaitReady(ctx) == nil {
			return nil
		}
		select {
		case exit := <-daemon.Exited:
			return errors.New(handle.ExitReason(c.Dir, exit))
		case <-ctx.Done():
			cause := context.Cause(ctx)
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				cause = c.WithUnready(context.WithoutCancel(ctx), cause)
			}
			return errors.Join(cause, stopStartingDaemon(context.WithoutCancel(ctx), c.Dir, daemon))
		case <-ticker.C:
		}
	}
}

// stopStartingDaemon stops a daemon that is still starting. It retries because stopProcesses finds a
// daemon by its lock, which this one may not have taken yet.
func stopStartingDaemon(ctx context.Context, dir workdir.Dir, daemon *process.Detached) error {
	for {
		if err := stopProcesses(ctx, dir); err != nil {
			return err
		}
		select {
		case <-daemon.Exited:
			return stopProcesses(ctx, dir)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// daemonEnv removes the variables that would override a component's planned configuration: a proxy would
// receive traffic for synthetic addresses, and etcd reads ETCD_* as flags.
func daemonEnv(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(strings.ToUpper(name), "_PROXY") || strings.HasPrefix(name, "ETCD_") || name == "KUBECONFIG"
	})
}

// clearLogs removes the logs of the last start, except the audit log, which is the user's record.
func (c *locked) clearLogs() error {
	entries, err := os.ReadDir(c.Dir.Logs())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), workdir.AuditLog) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.Dir.Logs(), entry.Name())))
		}
	}
	return err
}

// stopProcesses stops the daemon and any child or container that outlived it, and clears the record of a
// crash.
func stopProcesses(ctx context.Context, dir workdir.Dir) error {
	if err := process.Terminate(ctx, dir.DaemonLock(), stopGracePeriod); err != nil {
		return fmt.Errorf("stop the daemon of cluster %q: %w", dir.Name(), err)
	}
	if err := withContainer(ctx, dir, container.Container.Remove); err != nil {
		return err
	}
	var problems []error
	pidFiles, _ := os.ReadDir(dir.PIDs())
	for _, file := range pidFiles {
		problems = append(problems, process.Reap(filepath.Join(dir.PIDs(), file.Name())))
	}
	for _, file := range []string{dir.DaemonInfo(), dir.Failure()} {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}
