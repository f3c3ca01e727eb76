package scale

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestWriteAllCountsAndGroupsFailures(t *testing.T) {
	done := 0
	err := writeAll(t.Context(), 100, func(by int) { done += by }, func(i int) outcome {
		result := outcome{name: fmt.Sprint("pod-", i)}
		if i%10 == 0 {
			result.err = fmt.Errorf("%s is over quota", result.name)
		} else if i == 1 {
			result.err = errors.New("timeout")
		}
		return result
	})
	testutil.WantError(t, err, "11 of 100 failed, 89 succeeded:\n  10 x NAME is over quota\n  1 x timeout")
	equal(t, "progress", done, 89)
}

func TestWriteAllGivesUp(t *testing.T) {
	var calls atomic.Int64
	err := writeAll(t.Context(), 10000, func(int) {}, func(int) outcome {
		calls.Add(1)
		return outcome{name: "pod", err: errors.New("forbidden")}
	})
	testutil.WantError(t, err, "were left out")
	if got := calls.Load(); got > maxConsecutiveFailures+workers {
		t.Errorf("went on for %d writes", got)
	}
}

func TestWriteAllInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := writeAll(ctx, 10000, func(int) { cancel() }, func(int) outcome { return outcome{} })
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
}
