package workloop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// run starts loop and returns a function that stops it and waits.
func run(t *testing.T, loop *Loop) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		loop.Run(ctx)
	}()
	return func() { cancel(); <-done }
}

func TestLoopCallsAgain(t *testing.T) {
	for _, test := range []struct {
		name  string
		again time.Duration
		err   error
		want  time.Duration
	}{
		{name: "when asked", again: time.Minute, want: time.Minute},
		{name: "after an error", err: errors.New("refused"), want: minBackoff},
		{name: "when asked, if that is before the backoff", again: time.Millisecond, err: errors.New("refused"), want: time.Millisecond},
		{name: "when no event ends the lag", err: fmt.Errorf("write: %w", ErrStale), want: staleTimeout},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls := make(chan time.Time)
				var count atomic.Int32
				loop := New(slog.New(slog.DiscardHandler), 2, func(context.Context, Key) (time.Duration, error) {
					calls <- time.Now()
					if count.Add(1) == 1 {
						return test.again, test.err
					}
					return 0, nil
				})
				loop.Add(Key{Name: "a"})
				defer run(t, loop)()
				first, second := <-calls, <-calls
				if got := second.Sub(first); got != test.want {
					t.Errorf("called again after %s, want %s", got, test.want)
				}
			})
		})
	}
}

func TestFirstPassWaitsForSlowKeysButNotForBrokenOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		loop := New(slog.New(slog.NewTextHandler(&log, nil)), 2, func(_ context.Context, key Key) (time.Duration, error) {
			if key.Name == "broken" {
				return 0, errors.New("webhook says no")
			}
			time.Sleep(time.Minute)
			return 0, nil
		})
		loop.Add(Key{Name: "broken"})
		loop.Add(Key{Name: "slow"})
		stop := run(t, loop)
		time.Sleep(time.Minute - time.Second)
		if got := loop.Progress(); got.FirstPassDone || !got.LastSync.IsZero() {
			t.Errorf("progress is %+v while a key is under way", got)
		}
		time.Sleep(2 * time.Second)
		if got := loop.Progress(); !got.FirstPassDone || time.Since(got.LastSync) != time.Second {
			t.Errorf("progress is %+v a second after the pass", got)
		}
		stop()
		if got := strings.Count(log.String(), "webhook says no"); got != 2 {
			t.Errorf("a minute of failures gave %d lines, want 2:\n%s", got, &log)
		}
	})
}

func TestStopLetsAWriteFinishAndStartsNoOther(t *testing.T) {
	for _, test := range []struct {
		name        string
		write, want time.Duration
	}{
		{"a quick write", time.Second, time.Second},
		{"a hung write", time.Hour, stopGrace},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls := 0
				loop := New(slog.New(slog.DiscardHandler), 1, func(ctx context.Context, _ Key) (time.Duration, error) {
					calls++
					select {
					case <-time.After(test.write):
					case <-ctx.Done():
					}
					return 0, nil
				})
				loop.Add(Key{Name: "a"})
				loop.Add(Key{Name: "b"})
				stop := run(t, loop)
				synctest.Wait()
				start := time.Now()
				stop()
				if got := time.Since(start); got != test.want || calls != 1 {
					t.Errorf("stopped after %s and %d calls, want %s and 1", got, calls, test.want)
				}
			})
		})
	}
}

func TestSlotsAreSteadyAndSpread(t *testing.T) {
	const period = 10 * time.Minute
	now := time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)
	var perMinute [10]int
	for i := range 1000 {
		name := fmt.Sprintf("node-%06d", i)
		slot := Slots{Period: period}.Next(name, now)
		if !slot.After(now) || slot.Sub(now) > period {
			t.Fatalf("%s: the next slot is %s away", name, slot.Sub(now))
		}
		if slots := (Slots{Period: period}); !slots.Next(name, slot.Add(-1)).Equal(slot) || slots.Next(name, slot).Sub(slot) != period {
			t.Fatalf("%s: slots are not a period apart", name)
		}
		perMinute[(slot.Sub(now)-1)/time.Minute]++
	}
	for _, count := range perMinute {
		if count < 70 || count > 130 {
			t.Fatalf("slots per minute: %v", perMinute)
		}
	}
}
