package interrupt

import (
	"context"
	"time"
)

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return ctx.Err() == nil
	}
}
