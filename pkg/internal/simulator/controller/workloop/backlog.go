package workloop

import (
	"sync"
	"time"
)

// backlog is a FIFO workqueue.Queue that also measures how long keys wait.
type backlog struct {
	mu      sync.Mutex
	waiting []waiter
	waited  time.Duration
	taken   time.Time
}

type waiter struct {
	key   Key
	since time.Time
}

// Touch leaves a key that is added again in its place.
func (b *backlog) Touch(Key) {}

func (b *backlog) Push(key Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, waiter{key, time.Now()})
}

func (b *backlog) Len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting)
}

func (b *backlog) Pop() Key {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.waiting[0]
	b.waiting[0], b.waiting = waiter{}, b.waiting[1:]
	b.taken = time.Now()
	b.waited += b.taken.Sub(first.since)
	return first.key
}

func (b *backlog) describe(progress *Progress) {
	b.mu.Lock()
	defer b.mu.Unlock()
	progress.Waiting, progress.Waited = len(b.waiting), b.waited
	if len(b.waiting) > 0 {
		progress.Lag = time.Since(b.waiting[0].since)
		if progress.Started && !b.taken.IsZero() {
			progress.Stalled = min(progress.Lag, time.Since(b.taken))
		}
	}
}
