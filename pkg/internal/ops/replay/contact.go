package replay

import (
	"context"
	"fmt"
	"time"
)

// These are real times.
const (
	askPeriod  = 5 * time.Second
	askTimeout = 30 * time.Second
)

// contact notices that a cluster is gone. An informer only tries again, so its Jobs would seem to run for ever.
type contact struct {
	ask     func(context.Context) error
	timeout time.Duration
	// asked is a real time. failingSince is the cluster's, and zero while it answers.
	asked, failingSince time.Time
}

// check asks the cluster now and then, and fails if that has not answered for the timeout.
func (c *contact) check(ctx context.Context, now time.Time) error {
	if time.Since(c.asked) < askPeriod {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	err := c.ask(ctx)
	c.asked = time.Now()
	switch {
	case err == nil:
		c.failingSince = time.Time{}
	case c.failingSince.IsZero():
		c.failingSince = now
	case now.Sub(c.failingSince) >= c.timeout:
		return fmt.Errorf("the cluster has not answered for %s, which is the --idle-timeout: %w", formatRounded(c.timeout), err)
	}
	return nil
}
