// Package eventbatch hands a controller the events of a busy cluster in
// batches. Its caches stay current and it gets every event, in order for each
// object, but it rescans an object's pods and writes its status once for many of them.
package eventbatch

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// unbatchedRate is how many events a second pass with no delay.
	unbatchedRate = 100
	// A batch ends once no event has come for waitPerEvent times its size, up to a tenth of
	// its longest delay. So a rollout, whose next event waits for this one, is hardly held.
	waitPerEvent = time.Millisecond
)

// batcher runs deliveries one at a time, in the order in which they were added, apart from those of addNow.
type batcher struct {
	// maxDelay ends a batch however many events follow.
	maxDelay time.Duration

	mu        sync.Mutex
	unbatched *rate.Limiter
	// held has nil in place of an event that addNow has delivered.
	held []func()
	// heldByNode holds indexes into held.
	heldByNode map[string][]int
	latest     time.Time // when the batch must end
	timer      *time.Timer
}

func newBatcher(maxDelay time.Duration) *batcher {
	b := &batcher{maxDelay: maxDelay, unbatched: rate.NewLimiter(unbatchedRate, unbatchedRate), heldByNode: map[string][]int{}}
	b.timer = time.AfterFunc(maxDelay, b.flush)
	return b
}

// add takes an event that may wait. node is empty unless the event is a node's.
func (b *batcher) add(node string, deliver func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if unbatched := b.unbatched.AllowN(now, 1); len(b.held) == 0 {
		if unbatched {
			deliver()
			return
		}
		b.latest = now.Add(b.maxDelay)
	}
	if node != "" {
		b.heldByNode[node] = append(b.heldByNode[node], len(b.held))
	}
	b.held = append(b.held, deliver)
	b.timer.Reset(min(time.Duration(len(b.held))*waitPerEvent, b.maxDelay/10, b.latest.Sub(now)))
}

// addNow delivers a node's event at once, after the events of that node that are held.
func (b *batcher) addNow(node string, deliver func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, index := range b.heldByNode[node] {
		b.held[index]()
		b.held[index] = nil
	}
	delete(b.heldByNode, node)
	deliver()
}

func (b *batcher) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, deliver := range b.held {
		if deliver != nil {
			deliver()
		}
	}
	b.held = nil
	clear(b.heldByNode)
}
