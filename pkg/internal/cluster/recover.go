package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/programs"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

const (
	// maxCrashRestarts is how often a cluster restarts by itself between two starts by the user.
	maxCrashRestarts   = 3
	portReleaseTimeout = 5 * time.Second
)

// Recover restarts a cluster whose daemon has crashed, with the components that ran. Otherwise it does nothing.
func (m *Manager) Recover(ctx context.Context, dir workdir.Dir) error {
	if !handle.RestartIsDue(dir) {
		return nil
	}
	err := m.change(ctx, dir.Name(), func(c *locked) error {
		if !handle.RestartIsDue(dir) {
			return nil
		}
		cause := handle.ExitReason(dir, nil)
		if err := os.Remove(dir.Crash()); err != nil {
			return err
		}
		if _, full := handle.DiskIsFull(dir); full {
			return nil // A start would fail, and lose the record of this crash.
		}
		if err := c.restartAfter(ctx, cause); err != nil && ctx.Err() == nil {
			// The next command reports it.
			return workdir.WriteFile(dir.Failure(), fmt.Appendf(nil, "%s\nIt was not restarted: %v\n", cause, err))
		}
		return nil
	})
	if !dir.Exists() {
		return nil
	}
	return err
}

func (c *locked) restartAfter(ctx context.Context, cause string) error {
	var handover daemonapi.Handover
	content, err := os.ReadFile(c.Dir.Handover())
	if err := errors.Join(err, json.Unmarshal(content, &handover)); err != nil {
		return fmt.Errorf("read which components ran: %w", err)
	}
	if handover.Crashes++; handover.Crashes > maxCrashRestarts {
		return fmt.Errorf("it has crashed %d times since it was started", handover.Crashes)
	}
	c.Console.Warn(fmt.Sprintf("restarting cluster %q after crash %d: %s", c.Dir.Name(), handover.Crashes, cause))
	if err := programs.Refresh(ctx, c.Cluster); err != nil {
		return err
	}
	if err := stopProcesses(ctx, c.Dir); err != nil {
		return err
	}
	// The kernel frees a dead process's locks before its sockets, and a port that is in use would be given up.
	ports.AwaitFree(ctx, c.Config.Options.KubeApiserverBindAddress, c.Config.Options.KubeApiserverPort, portReleaseTimeout)
	return c.relaunch(ctx, &handover)
}
