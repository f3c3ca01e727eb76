// Package eventbatch hands a controller the events of a busy cluster in
// batches. Its caches stay current and it gets every event, in order, but it
// rescans an object's pods and writes its status once for many of them.
package eventbatch

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// calmRate is how many events a second pass with no delay.
	calmRate = 100
	// A batch ends once no event has come for patiencePerEvent times its size, up to a tenth of
	// its longest hold. So a rollout, whose next event waits for this one, is hardly held.
	patiencePerEvent = time.Millisecond
)

// batcher runs deliveries one at a time, in the order in which they were added.
type batcher struct {
	// longestHold ends a batch however many events follow.
	longestHold time.Duration

	mu     sync.Mutex
	calm   *rate.Limiter
	held   []func()
	latest time.Time // when the batch must end
	timer  *time.Timer
}

func newBatcher(longestHold time.Duration) *batcher {
	b := &batcher{longestHold: longestHold, calm: rate.NewLimiter(calmRate, calmRate)}
	b.timer = time.AfterFunc(longestHold, b.flush)
	return b
}

func (b *batcher) add(deliver func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if calm := b.calm.AllowN(now, 1); len(b.held) == 0 {
		if calm {
			deliver()
			return
		}
		b.latest = now.Add(b.longestHold)
	}
	b.held = append(b.held, deliver)
	b.timer.Reset(min(time.Duration(len(b.held))*patiencePerEvent, b.longestHold/10, b.latest.Sub(now)))
}

func (b *batcher) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, deliver := range b.held {
		deliver()
	}
	b.held = nil
}
