package handle

import (
	"context"
	"fmt"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// HasVirtualClock reports whether the cluster's time may be ahead of real time.
func (c *Cluster) HasVirtualClock() bool { return c.Config.Options.Clock == config.VirtualClock }

// RequireVirtualClock fails for a cluster on the real clock.
func (c *Cluster) RequireVirtualClock() error {
	if c.HasVirtualClock() {
		return nil
	}
	return fmt.Errorf("cluster %q is on the real clock: run %s, then %s", c.Dir.Name(),
		c.CommandFor("delete", "cluster"), c.CommandFor("create", "cluster", "--clock", config.VirtualClock))
}

// CheckClock refuses a configuration that cannot run on its clock. programs, if any, are about to replace the recorded ones.
func (c *Cluster) CheckClock(programs skew.Set) error {
	if c.HasVirtualClock() {
		next := *c.Config
		next.Status.Programs = binaries.Store(next.Status.Programs, programs)
		return plan.CheckClock(&next, c.Dir)
	}
	mark, err := c.Dir.ClockMark()
	if now := time.Now(); err == nil && mark.Resume(now).After(now) {
		return fmt.Errorf("the time of cluster %q is %s, and would go back on the real clock: set `clock: %s` in %s again",
			c.Dir.Name(), mark.Resume(now).UTC().Format(time.RFC3339), config.VirtualClock, c.Dir.ConfigFile())
	}
	return err
}

// Clock returns the state of the cluster's clock, real or virtual. A stopped cluster's goes on at the pace of real time.
func (c *Cluster) Clock(ctx context.Context) (daemonapi.Clock, error) {
	now := time.Now()
	steady := daemonapi.Clock{Now: now, Speed: 1, Reached: 1}
	if !c.HasVirtualClock() {
		return steady, nil
	}
	if !c.DaemonRunning() {
		mark, err := c.Dir.ClockMark()
		steady.Now = mark.Resume(now)
		steady.Lead = steady.Now.Sub(now)
		return steady, err
	}
	ctx, cancel := context.WithTimeout(ctx, StatusTimeout)
	defer cancel()
	var clock daemonapi.Clock
	client, err := c.Daemon(ctx)
	if err == nil {
		clock, err = client.Clock(ctx)
	}
	if err != nil {
		return clock, fmt.Errorf("read the cluster's clock: %w", err)
	}
	return clock, nil
}

// Now returns the cluster's time, which is what its objects' timestamps are to be compared with.
func (c *Cluster) Now(ctx context.Context) (time.Time, error) {
	clock, err := c.Clock(ctx)
	return clock.Now, err
}
