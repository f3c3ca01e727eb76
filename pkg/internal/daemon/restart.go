package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// restartDelay keeps a component that fails again and again from using a whole core.
const restartDelay = 200 * time.Millisecond

// needsNewDaemon is true of the embedded components into which others hold pointers, and of those
// that would leave a virtual clock by coming back as children.
func (c *components) needsNewDaemon(name string) bool {
	if name == componentname.KubeControllerManager || name == componentname.KubeScheduler {
		return c.launcher.plan.VirtualClock
	}
	return name == componentname.Etcd || name == componentname.KubeApiserver
}

// restartFailed replaces an embedded component that has failed, as a supervisor replaces a child.
// After an error, only a new daemon can restart it.
func (c *components) restartFailed(ctx context.Context, name string, cause error) error {
	if c.needsNewDaemon(name) {
		return cause
	}
	c.logger.Error("restarting", "component", name, "cause", cause)
	if !interrupt.Sleep(ctx, restartDelay) {
		return nil
	}
	c.changing.Lock()
	defer c.changing.Unlock()
	defer c.saveHandover()
	slot := c.find(name)
	// The user may have stopped or restarted it meanwhile.
	if _, running, _ := slot.snapshot(); running == nil || !running.hasFailed() || ctx.Err() != nil {
		return nil
	}
	err := c.stop(slot)
	// Without etcd it would never be ready. It stays wanted, and starts when etcd does.
	if err == nil && c.missingDependency(c.find(componentname.KubeApiserver)) == "" {
		err = c.reconcile(ctx)
	}
	if err != nil {
		return errors.Join(cause, err)
	}
	return nil
}

// saveHandover keeps what the next daemon needs if this one crashes. The caller holds c.changing.
func (c *components) saveHandover() {
	next := c.handover("", daemonapi.Restart)
	next.Crashes = c.crashes
	content, err := json.Marshal(next)
	if err == nil {
		// With no fsync, as it is never read after a crash of the machine.
		err = os.WriteFile(c.launcher.dir.Handover(), content, 0o600)
	}
	if err != nil {
		c.logger.Warn("could not record which components run, so a restart after a crash may fail or start others", "cause", err)
	}
}
