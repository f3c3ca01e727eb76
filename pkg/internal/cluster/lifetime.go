package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// Sweep removes the clusters whose owner is gone or whose TTL has passed. A
// daemon does that for its own cluster, but a stopped cluster has none.
func (m *Manager) Sweep(ctx context.Context) {
	// If the work directory cannot be read, the command itself reports it.
	dirs, _ := m.WorkDir.Dirs()
	for _, dir := range dirs {
		if dir.Overdue(time.Now()) != "" {
			if err := m.Do(func() error { return m.sweep(ctx, dir) }); err != nil {
				m.Console.Warn(err.Error())
			}
		}
	}
}

func (m *Manager) sweep(ctx context.Context, dir workdir.Dir) error {
	unlock, err := dir.TryLock()
	if err != nil {
		return nil // Another command is using it.
	}
	defer unlock()
	reason := dir.Overdue(time.Now())
	if _, err := dir.Load(); reason == "" || errors.Is(err, workdir.ErrNewer) || errors.Is(err, workdir.ErrForeign) {
		return nil
	}
	// A daemon that cannot be stopped from here exits when its directory is gone.
	if err := m.Run(ctx, m.teardownSteps(dir, nil, true)...); err != nil {
		return fmt.Errorf("cannot remove cluster %q, although %s: %w", dir.Name(), reason, err)
	}
	m.Console.Info(fmt.Sprintf("Removed cluster %q: %s", dir.Name(), reason))
	return nil
}

// expiryStep starts the TTL, if there is one.
func (c *locked) expiryStep() step.Step {
	ttl := c.Config.Options.TTL.Duration
	if ttl == 0 {
		return step.Func(func() error { return nil })
	}
	return step.Func(func() error { return c.Dir.ExpireAt(time.Now().Add(ttl)) }, step.Comment(fmt.Sprintf("Have the cluster removed after %s", ttl)))
}
