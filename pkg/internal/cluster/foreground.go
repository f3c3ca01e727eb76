package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// Foreground is Create, but returns only when the cluster has ended. The end
// of ctx stops the cluster and keeps its data. A crash is an error.
func (m *Manager) Foreground(ctx context.Context, name string, options CreateOptions) error {
	dir, err := m.WorkDir.Cluster(name)
	if err != nil {
		return err
	}
	existed := dir.Exists()
	if err := m.Create(ctx, name, options); err != nil {
		if existed && ctx.Err() != nil {
			// Unlike a create, an interrupted start may leave the cluster running.
			return errors.Join(err, m.Stop(context.WithoutCancel(ctx), name))
		}
		return err
	}
	return m.Run(context.WithoutCancel(ctx), step.Func(func() error {
		if err := m.announceInsecurePort(dir); err != nil {
			return err
		}
		m.Console.Info("Running in the foreground; Ctrl-C or SIGTERM stops the cluster and keeps its data")
		return m.waitInForeground(ctx, dir)
	}, step.Comment("Wait for the cluster to end, and stop it on SIGINT, SIGTERM or SIGHUP")))
}

// announceInsecurePort prints the line with which `kubectl proxy` starts. Early images of kwok ended
// their start with that command, so test libraries wait for the line on the container's stdout.
func (m *Manager) announceInsecurePort(dir workdir.Dir) error {
	stored, err := dir.Load()
	if err != nil || !slices.Contains(stored.Options.Components, componentname.InsecureProxy) {
		return err
	}
	host := stored.Options.BindAddress
	if net.ParseIP(host).IsUnspecified() {
		host = net.IPv6unspecified.String() // Go listens on both families.
	}
	_, err = fmt.Fprintln(m.Console.Out, "Starting to serve on", ports.Address(host, stored.Options.KubeApiserverInsecurePort))
	return err
}

func (m *Manager) waitInForeground(ctx context.Context, dir workdir.Dir) error {
	err := wait.PollUntilContextCancel(ctx, 250*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		process.ReapOrphans()
		if err := m.Recover(ctx, dir); err != nil && ctx.Err() == nil {
			return false, err
		}
		return m.hasEnded(dir)
	})
	if ctx.Err() == nil || !wait.Interrupted(err) {
		return err
	}
	if !dir.Exists() {
		return nil
	}
	return m.Stop(context.WithoutCancel(ctx), dir.Name())
}

// hasEnded checks under the directory's lock, because a reset, restore, upgrade or restart holds the lock
// while it replaces the daemon.
func (m *Manager) hasEnded(dir workdir.Dir) (bool, error) {
	if handle.DaemonRunning(dir) {
		return false, nil
	}
	unlock, err := dir.TryLock()
	switch {
	case errors.Is(err, workdir.ErrLocked):
		return false, nil
	case errors.Is(err, fs.ErrNotExist):
		m.Console.Info(fmt.Sprintf("Cluster %q was deleted, or its --ttl has passed", dir.Name()))
		return true, nil
	case err != nil:
		return true, err
	}
	defer unlock()
	if handle.DaemonRunning(dir) || handle.RestartIsDue(dir) {
		return false, nil
	}
	if backup, changing := dir.PendingBackup(); changing {
		return true, fmt.Errorf("the %s of cluster %q was killed: run this command again, which undoes it", backup.Change, dir.Name())
	}
	if handle.Crashed(dir) {
		return true, fmt.Errorf("cluster %q went down: %s", dir.Name(), handle.ExitReason(dir, nil))
	}
	m.Console.Info(fmt.Sprintf("Cluster %q was stopped", dir.Name()))
	return true, nil
}
