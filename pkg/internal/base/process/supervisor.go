// Package process starts, supervises, finds and ends real processes.
//
// PIDs are reused, so a process is identified by a file lock, which the kernel
// releases when it dies. No process is signalled unless that lock is held.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

const (
	defaultStartTimeout = time.Minute
	defaultStopTimeout  = 10 * time.Second

	readyInterval = 20 * time.Millisecond
	checkInterval = time.Second
	checkTimeout  = 5 * time.Second

	minBackoff = 100 * time.Millisecond
	maxBackoff = 10 * time.Second
	// stableAfter is how long a child must run for the backoff to start over.
	stableAfter = 30 * time.Second
)

// Spec describes a child process.
type Spec struct {
	// Name identifies the process in messages.
	Name string
	// Path is the program. It is not looked up in PATH.
	Path string
	// Args is the whole argv, with argv[0].
	Args []string
	// Env is the environment; nil means ours.
	Env []string
	// Dir is the working directory; empty means ours.
	Dir string
	// Log, if set, receives stdout, stderr and a line for each restart.
	Log io.Writer
	// LogPath is the file behind Log, for error messages.
	LogPath string
	// PIDFile, if set, holds the pid and is locked by the child; see Reap.
	PIDFile string
	// Health must return when its context ends. Nil means healthy while it runs.
	Health func(context.Context) error
	// UnhealthyLimit is how many checks in a row, one a second, must fail for the
	// child to be restarted; 0 means never. Counting checks rather than time keeps
	// a suspended machine from killing anything.
	UnhealthyLimit int
	// StartTimeout bounds the wait for health; 0 means a minute.
	StartTimeout time.Duration
	// RestartTimeout is the same for a child that was restarted; 0 means StartTimeout.
	RestartTimeout time.Duration
	// StopTimeout is the time between SIGTERM and SIGKILL; 0 means ten seconds.
	StopTimeout time.Duration
	// BeforeStart, if set, runs before every launch. An error prevents the launch.
	BeforeStart func() error

	checkInterval time.Duration
}

// State is a snapshot of a supervised process.
type State struct {
	// Running says that the process exists, not that it is healthy.
	Running bool
	// PID is 0 unless Running.
	PID int
	// Restarts counts the launches after the first.
	Restarts int
	// Since is when Running took its value.
	Since time.Time
	// LastExit says why it last ended or failed to launch, other than by Stop.
	LastExit string
}

// Supervisor keeps one child running. Its methods are safe for concurrent use.
type Supervisor struct {
	spec    Spec
	cancel  context.CancelFunc
	done    chan struct{}
	stopErr error // Set before done is closed.

	mu    sync.Mutex
	state State
}

// Start launches the process and returns once it is healthy. From then on it is
// restarted, with backoff, until Stop. After an error nothing is left running.
// ctx bounds only the start. A child that still holds PIDFile is reaped first.
func Start(ctx context.Context, spec Spec) (*Supervisor, error) {
	spec.StartTimeout = cmp.Or(spec.StartTimeout, defaultStartTimeout)
	spec.RestartTimeout = cmp.Or(spec.RestartTimeout, spec.StartTimeout)
	spec.StopTimeout = cmp.Or(spec.StopTimeout, defaultStopTimeout)
	spec.checkInterval = cmp.Or(spec.checkInterval, checkInterval)
	if spec.Log == nil {
		spec.Log = io.Discard
	}
	c, err := startReady(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Name, err)
	}
	supervising, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &Supervisor{
		spec:   spec,
		cancel: cancel,
		done:   make(chan struct{}),
		state:  State{Running: true, PID: c.pid, Since: c.started},
	}
	go func() {
		defer close(s.done)
		s.stopErr = s.supervise(supervising, c)
	}()
	return s, nil
}

// Stop sends SIGTERM to the child's process group, and SIGKILL after StopTimeout.
// It returns when the child has gone, with its pid file. It may be repeated.
func (s *Supervisor) Stop() error {
	s.cancel()
	<-s.done
	if s.stopErr != nil {
		return fmt.Errorf("stop %s: %w", s.spec.Name, s.stopErr)
	}
	return nil
}

// State returns what the process is doing now.
func (s *Supervisor) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *Supervisor) update(change func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
}

// supervise replaces each child that fails, until ctx ends.
func (s *Supervisor) supervise(ctx context.Context, c *child) error {
	backoff := minBackoff
	for {
		failure := c.watch(ctx)
		err := c.stop()
		s.update(func(state *State) { state.Running, state.PID, state.Since = false, 0, time.Now() })
		if failure == nil {
			return err
		}
		if time.Since(c.started) > stableAfter {
			backoff = minBackoff
		}
		for failure = errors.Join(failure, err); failure != nil; c, failure = launch(s.spec) {
			s.update(func(state *State) { state.LastExit = failure.Error() })
			_, _ = fmt.Fprintf(s.spec.Log, "kwokctl: %s: %v; restarting in %s\n", s.spec.Name, failure, backoff)
			if !interrupt.Sleep(ctx, backoff) {
				return nil
			}
			backoff = min(2*backoff, maxBackoff)
		}
		s.update(func(state *State) {
			state.Running, state.PID, state.Since = true, c.pid, c.started
			state.Restarts++
		})
	}
}
