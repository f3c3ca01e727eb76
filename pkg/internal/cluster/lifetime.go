package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// Sweep removes the clusters whose owner is gone or whose TTL has passed. A
// daemon does that for its own cluster, but a stopped cluster has none.
func (m *Manager) Sweep(ctx context.Context) {
	if m.DryRun {
		return
	}
	// A work directory that cannot be read is for the command itself to report.
	dirs, _ := m.WorkDir.Dirs()
	for _, dir := range dirs {
		if dir.Overdue(time.Now()) != "" {
			m.sweep(ctx, dir)
		}
	}
}

func (m *Manager) sweep(ctx context.Context, dir workdir.Dir) {
	unlock, err := dir.TryLock()
	if err != nil {
		return
	}
	defer unlock()
	reason := dir.Overdue(time.Now())
	if _, err := dir.Load(); reason == "" || errors.Is(err, workdir.ErrNewer) || errors.Is(err, workdir.ErrForeign) {
		return
	}
	// A daemon that cannot be stopped from here exits when its directory is gone.
	if err := m.run(ctx, m.teardown(dir, nil, true)...); err != nil {
		m.Console.Warn(fmt.Sprintf("cannot remove cluster %q, although %s: %v", dir.Name(), reason, err))
		return
	}
	m.Console.Info(fmt.Sprintf("Removed cluster %q: %s", dir.Name(), reason))
}

// expiryStep starts the TTL, if there is one.
func (c *Cluster) expiryStep() step {
	ttl := c.Config.Options.TTL.Duration
	if ttl == 0 {
		return quick(func() error { return nil })
	}
	return quick(func() error { return c.Dir.ExpireAt(time.Now().Add(ttl)) }, remark(fmt.Sprintf("Have the cluster removed after %s", ttl)))
}
