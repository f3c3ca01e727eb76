package virtualclock

import (
	"errors"
	"sync"
	"time"
)

const (
	// A writer waits while more than sendWindow bytes are unsent. A reader that takes none
	// within ClientTimeout is not waited for again, and is dropped at maxUnsent.
	sendWindow = 1 << 20
	maxUnsent  = 64 << 20
)

var errTooSlow = errors.New("the client has stopped reading")

// sender queues writes from the inside for a goroutine of the outside. A writer may hold
// a mutex, so it never waits with the clock running: another that wanted the mutex would stop that for ever.
type sender struct {
	clock *Clock
	// queued and sent are channels of the outside.
	queued, sent chan struct{}

	mu              sync.Mutex
	writes          []write
	unsent          int
	closed, stalled bool
	err             error
}

type write struct {
	size int
	do   func() error
}

// newSender is called outside.
func (c *Clock) newSender() *sender {
	return &sender{clock: c, queued: make(chan struct{}, 1), sent: make(chan struct{}, 1)}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// send, called inside, queues a write. It returns the error of an earlier one. The write
// is done even then, so that it can release what it holds, but never after close.
func (s *sender) send(size int, do func() error) error {
	s.mu.Lock()
	if s.stalled && s.unsent > maxUnsent && s.err == nil {
		s.err = errTooSlow
	}
	if !s.closed {
		s.writes, s.unsent = append(s.writes, write{size, do}), s.unsent+size
	}
	full, err := size > 0 && s.unsent > sendWindow && !s.stalled, s.err
	s.mu.Unlock()
	signal(s.queued)
	if full && err == nil {
		s.clock.Call(s.awaitProgress)
	}
	return err
}

func (s *sender) awaitProgress() {
	select {
	case <-s.sent:
	case <-time.After(ClientTimeout * 9 / 10):
		s.mu.Lock()
		s.stalled = true
		s.mu.Unlock()
	}
}

// close, on either side, lets run return once all is sent.
func (s *sender) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	signal(s.queued)
}

// run, called outside, does the writes in order.
func (s *sender) run() {
	for closed := false; !closed; {
		<-s.queued
		s.mu.Lock()
		writes := s.writes
		s.writes, closed = nil, s.closed
		s.mu.Unlock()
		for _, next := range writes {
			err := next.do()
			s.mu.Lock()
			s.unsent, s.stalled = s.unsent-next.size, false
			if s.err == nil {
				s.err = err
			}
			s.mu.Unlock()
			signal(s.sent)
		}
	}
}
