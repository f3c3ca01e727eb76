package virtualclock

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func start(t *testing.T, options Options) *Clock {
	t.Helper()
	if options.Start.IsZero() {
		options.Start = time.Now()
	}
	if options.Save == nil {
		options.Save = func(time.Time, time.Time) error { return nil }
	}
	options.Stuck = func(cause string) { panic("the clock is stuck: " + cause) }
	return Start(options)
}

// inside returns once f has.
func inside(t *testing.T, clock *Clock, f func()) {
	t.Helper()
	if err := clock.Run(t.Context(), func(context.Context) error { f(); return nil }); err != nil {
		t.Fatal(err)
	}
}

func mustAdvance(t *testing.T, clock *Clock, duration time.Duration) {
	t.Helper()
	if err := clock.Advance(t.Context(), duration); err != nil {
		t.Fatal(err)
	}
}

func TestEveryTimerFiresInOrder(t *testing.T) {
	first := time.Now().Add(365 * 24 * time.Hour)
	clock := start(t, Options{Start: first})
	var mu sync.Mutex
	var fired []time.Duration
	inside(t, clock, func() {
		began := time.Now()
		if !Inside() || began.Before(first) {
			t.Errorf("inside is %t at %s, want true, and no earlier than %s", Inside(), began, first)
		}
		for _, after := range []time.Duration{3 * time.Hour, time.Hour, 5 * time.Hour, 2 * time.Hour} {
			time.AfterFunc(after, func() {
				mu.Lock()
				defer mu.Unlock()
				fired = append(fired, time.Since(began))
			})
		}
	})
	if Inside() {
		t.Error("the test counts as inside")
	}
	mustAdvance(t, clock, 3*time.Hour)
	mu.Lock()
	defer mu.Unlock()
	if want := []time.Duration{time.Hour, 2 * time.Hour, 3 * time.Hour}; !slices.Equal(fired, want) {
		t.Errorf("timers fired after %v, want %v", fired, want)
	}
}

func TestClockNeverPassesTheSavedLimit(t *testing.T) {
	var mu sync.Mutex
	var lead time.Duration
	var refusal error
	clock := start(t, Options{Save: func(at, limit time.Time) error {
		mu.Lock()
		defer mu.Unlock()
		if refusal == nil {
			lead = limit.Sub(at)
		}
		return refusal
	}})
	check := func() {
		mu.Lock()
		defer mu.Unlock()
		if ahead := clock.Now().Sub(RealNow()); ahead > lead {
			t.Errorf("the clock is %s ahead, and %s is saved", ahead, lead)
		}
	}
	clock.Go(func() {
		for range 100 {
			time.Sleep(time.Minute)
			check()
		}
	})
	mustAdvance(t, clock, 2*time.Hour)
	mu.Lock()
	refusal = errors.New("no space left")
	mu.Unlock()
	if err := clock.Advance(t.Context(), time.Hour); !errors.Is(err, refusal) {
		t.Errorf("an advance that cannot be saved gave %v", err)
	}
	check()
}

func TestOneAdvanceAtATime(t *testing.T) {
	clock := start(t, Options{})
	ctx, interrupt := context.WithCancel(t.Context())
	underWay, result := make(chan struct{}), make(chan error)
	inside(t, clock, func() { time.AfterFunc(time.Hour, func() { close(underWay) }) })
	go func() { result <- clock.Advance(ctx, 100*365*24*time.Hour) }()
	<-underWay
	if err := clock.Advance(t.Context(), time.Second); err == nil || !strings.Contains(err.Error(), "another command") {
		t.Errorf("a second advance gave %v", err)
	}
	interrupt()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("the interrupted advance gave %v", err)
	}
	if status := clock.Status(); !status.Until.IsZero() || status.Lead < 59*time.Minute {
		t.Errorf("after the interrupt, the status is %+v", status)
	}
	mustAdvance(t, clock, time.Second)
}

func TestCallTakesNoClusterTime(t *testing.T) {
	clock := start(t, Options{})
	clock.SetSpeed(math.Inf(1))
	defer clock.SetSpeed(1)
	inside(t, clock, func() {
		began, answered := time.Now(), false
		clock.Call(func() {
			// The callee may itself need the inside, as a webhook that reads the API does.
			inside(t, clock, func() { answered = true })
		})
		if took := time.Since(began); took != 0 || !answered {
			t.Errorf("the call took %s, and its own call was answered: %t", took, answered)
		}
	})
}

func TestMutexHeldDuringAnOutsideWait(t *testing.T) {
	clock := start(t, Options{})
	clock.SetSpeed(math.Inf(1))
	defer clock.SetSpeed(1)
	inside(t, clock, func() {
		var mu sync.Mutex
		var contenders sync.WaitGroup
		mu.Lock()
		contenders.Go(func() {
			time.Sleep(time.Second / 2)
			mu.Lock()
			defer mu.Unlock()
		})
		clock.await(func() { time.Sleep(10 * time.Millisecond) })
		mu.Unlock()
		contenders.Wait()
	})
	mustAdvance(t, clock, time.Hour)
}

func TestBlame(t *testing.T) {
	const (
		pacer   = "goroutine 7 [select, synctest bubble 1]:\nexample.com/virtualclock.(*Clock).runPacer(0x1)\n\t/pace.go:1\n\n"
		timer   = "goroutine 8 [sleep (durable), synctest bubble 1]:\ntime.Sleep(0x1)\n\t/time.go:1\nexample.com/a.Wait()\n\t/a.go:1\n\n"
		outside = "goroutine 9 [IO wait]:\nexample.com/b.Serve()\n\t/b.go:1\n\n"
		watcher = "goroutine 10 [IO wait, 2 minutes, synctest bubble 1]:\nos.(*File).Read(0x1)\n\t/file.go:1\nexample.com/c.(*Watcher).read(0x1)\n\t/c.go:1\n\n"
		working = "goroutine 11 [runnable, synctest bubble 1]:\nexample.com/d.Work()\n\t/d.go:1\n\n"
	)
	for _, test := range []struct {
		name, dump, cause string
		waits             bool
	}{
		{"nothing blocks", pacer + timer + outside, busy, false},
		{"a file watcher", pacer + timer + outside + watcher, "example.com/c.(*Watcher).read, which is blocked in IO wait", true},
		{"work that may release it", watcher + working, busy, false},
	} {
		if cause, waits := blame(test.dump); cause != test.cause || waits != test.waits {
			t.Errorf("%s: got %q and %t, want %q and %t", test.name, cause, waits, test.cause, test.waits)
		}
	}
}

// The runtime's dump is no stable format, so this reads a real one.
func TestBlameReadsThisGoRelease(t *testing.T) {
	clock := start(t, Options{})
	outer, blocking := make(chan struct{}), make(chan struct{})
	defer close(outer)
	clock.Go(func() {
		close(blocking)
		<-outer
	})
	<-blocking
	for t.Context().Err() == nil {
		if cause, waits := blame(goroutines()); waits {
			if !strings.Contains(cause, t.Name()) || !strings.HasSuffix(cause, "chan receive") {
				t.Errorf("the cause is %q", cause)
			}
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAStepEndsAtItsTimeAndStoresFewLimits(t *testing.T) {
	var saves atomic.Int64
	first := time.Now().Add(time.Hour)
	clock := start(t, Options{Start: first, Save: func(time.Time, time.Time) error { saves.Add(1); return nil }})
	const steps = 100
	var exact int
	for step := range time.Duration(steps) {
		until := first.Add(time.Minute + step*time.Second)
		if err := clock.AdvanceTo(t.Context(), until); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Millisecond)
		inside(t, clock, func() {
			if time.Since(until) < time.Microsecond {
				exact++
			}
		})
	}
	// A machine that stalls for longer than the pause spoils a step.
	if exact < steps/2 || saves.Load() > steps/2 {
		t.Errorf("of %d steps, %d ended at their time, and %d limits were stored", steps, exact, saves.Load())
	}
}
