package process

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func start(t *testing.T, spec Spec) *Supervisor {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // The child must outlive it.
	s, err := Start(ctx, spec)
	testutil.NoError(t, err)
	t.Cleanup(func() { testutil.NoError(t, s.Stop()) })
	return s
}

func TestStartAndStop(t *testing.T) {
	for name, tc := range map[string]struct {
		role               string
		timeout            time.Duration
		suspend, cleanedUp bool
	}{
		"graceful":        {role: "graceful", cleanedUp: true},
		"suspended":       {role: "graceful", suspend: true, cleanedUp: true},
		"ignores-sigterm": {role: "ignores-sigterm", timeout: 50 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			var log bytes.Buffer
			spec := specIn(t.TempDir(), tc.role)
			spec.Log, spec.StopTimeout = &log, tc.timeout
			s := start(t, spec)
			pid := readyPID(t, spec.Dir)
			equal(t, "state", s.State(), State{Running: true, PID: pid, Since: s.State().Since})
			equal(t, "pid file", read(t, spec.PIDFile), strconv.Itoa(pid))
			if tc.suspend {
				testutil.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
			}
			testutil.NoError(t, s.Stop())
			equal(t, "state", s.State(), State{Since: s.State().Since})
			equal(t, "ended", hasEnded(pid), true)
			equal(t, "cleaned up", exists(spec.Dir+"/cleanedUp"), tc.cleanedUp)
			equal(t, "pid file left", exists(spec.PIDFile), false)
			equal(t, "log", log.String(), "playing "+tc.role+" as its-name\n")
		})
	}
}

func TestStopReachesBehindAWrapper(t *testing.T) {
	self, err := os.Executable()
	testutil.NoError(t, err)
	for role, timeout := range map[string]time.Duration{"graceful": 0, "ignores-sigterm": 50 * time.Millisecond} {
		t.Run(role, func(t *testing.T) {
			spec := specIn(t.TempDir(), role)
			spec.Path, spec.Args, spec.StopTimeout = "/bin/sh", []string{"sh", "-c", `"$0"; true`, self}, timeout
			testutil.NoError(t, start(t, spec).Stop())
			pid := readyPID(t, spec.Dir)
			testutil.Eventually(t, "the wrapped program has ended", func() bool { return hasEnded(pid) })
			equal(t, "cleaned up", exists(spec.Dir+"/cleanedUp"), role == "graceful")
		})
	}
}

func TestStartFails(t *testing.T) {
	hang := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	for name, tc := range map[string]struct {
		role   string
		change func(*Spec)
		want   []string
	}{
		"early exit": {"crash", func(*Spec) {},
			[]string{"start thing: exited before ready (exit status 3), see logs/thing.log\n", "\n  bad flag"}},
		"exit during a check": {"crash", func(s *Spec) { s.Health = hang }, []string{"exited before ready", "bad flag"}},
		"deadline": {"graceful", func(s *Spec) {
			s.StartTimeout, s.Health = 100*time.Millisecond, func(context.Context) error { return errors.New("no answer") }
		}, []string{"not ready after 100ms: no answer, see logs/thing.log"}},
		"no program":  {"graceful", func(s *Spec) { s.Path = s.Dir + "/absent" }, []string{"absent: no such file"}},
		"BeforeStart": {"graceful", func(s *Spec) { s.BeforeStart = func() error { return errors.New("port taken") } }, []string{"port taken"}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := specIn(t.TempDir(), tc.role)
			tc.change(&spec)
			_, err := Start(t.Context(), spec)
			testutil.WantError(t, err, tc.want...)
			equal(t, "pid file left", exists(spec.PIDFile), false)
		})
	}
}

func TestInterruptedStartLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	spec := specIn(t.TempDir(), "graceful")
	spec.Health = func(context.Context) error {
		if exists(spec.Dir + "/ready") {
			cancel()
		}
		return errors.New("not yet")
	}
	_, err := Start(ctx, spec)
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	equal(t, "ended", hasEnded(readyPID(t, spec.Dir)), true)
}

func TestRestartAfterExit(t *testing.T) {
	spec := specIn(t.TempDir(), "graceful")
	var blocked atomic.Bool
	prepare := spec.BeforeStart
	spec.BeforeStart = func() error {
		if blocked.Load() {
			return errors.New("port taken")
		}
		return prepare()
	}
	s := start(t, spec)
	testutil.NoError(t, syscall.Kill(s.State().PID, syscall.SIGKILL))
	testutil.Eventually(t, "it restarts", func() bool { return s.State().Restarts == 1 })
	equal(t, "last exit", s.State().LastExit, "signal: killed")
	equal(t, "pid", s.State().PID, readyPID(t, spec.Dir))
	equal(t, "pid file", read(t, spec.PIDFile), strconv.Itoa(s.State().PID))

	blocked.Store(true)
	testutil.NoError(t, syscall.Kill(s.State().PID, syscall.SIGKILL))
	testutil.Eventually(t, "a launch fails", func() bool { return s.State().LastExit == "port taken" })
	equal(t, "running", s.State().Running, false)
	blocked.Store(false)
	testutil.Eventually(t, "it restarts again", func() bool { return s.State().Restarts == 2 })
}

func TestRestartWhenUnhealthy(t *testing.T) {
	for name, tc := range map[string]struct {
		checks   string // The results in turn: + passes, - fails. Later ones pass.
		restarts int
	}{
		"never three in a row":   {"+--+--+--", 0},
		"three in a row":         {"+---", 1},
		"slow after the restart": {"+---------", 1},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			spec := specIn(t.TempDir(), "graceful")
			spec.UnhealthyLimit, spec.checkInterval = 3, time.Millisecond
			spec.Health = func(context.Context) error {
				if i := int(calls.Add(1)) - 1; i < len(tc.checks) && tc.checks[i] == '-' {
					return errors.New("no answer")
				}
				return nil
			}
			s := start(t, spec)
			testutil.Eventually(t, "all checks are made", func() bool { return int(calls.Load()) > len(tc.checks) })
			equal(t, "restarts", s.State().Restarts, tc.restarts)
			if tc.restarts > 0 {
				equal(t, "last exit", s.State().LastExit, "failed 3 health checks in a row: no answer")
			}
		})
	}
}
