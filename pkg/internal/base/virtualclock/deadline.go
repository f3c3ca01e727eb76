package virtualclock

import (
	"context"
	"time"
)

// WithDeadline is called outside. It returns a context that ends once now, a real or virtual clock, has reached the deadline.
func WithDeadline(parent context.Context, now func() time.Time, deadline time.Time) (context.Context, context.CancelFunc) {
	// A virtual clock may hurry at any time.
	const recheck = 100 * time.Millisecond
	ctx, cancel := context.WithCancel(parent)
	go func() {
		defer cancel()
		for left := deadline.Sub(now()); left > 0; left = deadline.Sub(now()) {
			select {
			case <-time.After(min(left, recheck)):
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, cancel
}
