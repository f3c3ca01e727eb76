package interrupt

import (
	"context"
	"time"
)

// Sleep waits for the duration, and returns false if ctx ends first.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return ctx.Err() == nil
	}
}
