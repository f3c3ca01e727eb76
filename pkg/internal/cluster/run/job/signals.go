package job

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// duplicateSignalWindow is how long further signals count as copies of the first. timeout(1) sends each
// signal twice: to us, and to our process group.
const duplicateSignalWindow = 250 * time.Millisecond

// Signals handles the signals that ask this process to end. While a command runs, they are forwarded to
// it. At other times the first one cancels the current work, and the next exits the process.
type Signals struct {
	mu      sync.Mutex
	first   syscall.Signal
	forward func(syscall.Signal)
	cancel  context.CancelCauseFunc
	// cancelled is when a signal first came while no command ran, or zero.
	cancelled time.Time
}

// CatchSignals takes over those signals for the rest of the process's life.
func CatchSignals() *Signals {
	ending := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT}
	// Under nohup it stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		ending = append(ending, syscall.SIGHUP)
	}
	signal.Reset(ending...)
	caught := make(chan os.Signal, 8)
	signal.Notify(caught, ending...)
	s := &Signals{}
	go func() {
		for one := range caught {
			s.route(one.(syscall.Signal), time.Now())
		}
	}()
	return s
}

func (s *Signals) route(caught syscall.Signal, at time.Time) {
	s.note(caught)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.forward != nil:
		s.forward(caught)
	case s.cancelled.IsZero():
		s.cancelled = at
		if s.cancel != nil {
			s.cancel(interruption(caught))
		}
	case at.Sub(s.cancelled) > duplicateSignalWindow:
		// The daemon removes the cluster, and each process group's guard stops its programs.
		os.Exit(signalBase + int(caught))
	}
}

func (s *Signals) note(caught syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first == 0 {
		s.first = caught
	}
}

// Interrupted returns an error, with a shell's exit code, once a signal has come.
func (s *Signals) Interrupted() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first == 0 {
		return nil
	}
	return interruption(s.first)
}

func interruption(caught syscall.Signal) error {
	return &Error{Code: signalBase + int(caught), Cause: fmt.Errorf("interrupted by %s", unix.SignalName(caught))}
}

// Context ends at a signal that comes while no command runs. Only one may be in use at a time.
func (s *Signals) Context(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel = cancel; !s.cancelled.IsZero() {
		cancel(interruption(s.first))
	}
	return ctx, func() { cancel(nil) }
}

// forwardTo sets the function that receives the signals, or with nil clears it. A signal that came too
// late to prevent the command's start is forwarded now.
func (s *Signals) forwardTo(forward func(syscall.Signal)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.forward = forward; forward != nil && s.first != 0 {
		forward(s.first)
	}
}
