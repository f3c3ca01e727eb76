package process

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
	"time"
)

// lateContext has passed its deadline, and does not report that until it is cancelled.
type lateContext struct{ context.Context }

func (lateContext) Deadline() (time.Time, bool) { return time.Unix(0, 0), true }

func TestWaitHealthyKeepsTheErrorBeforeTheDeadline(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	checks := 0
	err := WaitHealthy(lateContext{ctx}, time.Millisecond, func(context.Context) error {
		switch checks++; checks {
		case 1:
			return syscall.ECONNREFUSED
		case 3:
			cancel()
		}
		return os.ErrDeadlineExceeded
	})
	if !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("got %v", err)
	}
}
