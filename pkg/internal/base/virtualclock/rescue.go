package virtualclock

import (
	"iter"
	"testing"
	"testing/synctest"
	"time"
)

// rescuePeriod is long because a rescue in the instant of a jump could set a timer in the past, which is fatal.
const rescuePeriod = 25 * time.Millisecond

// startRescuer, called inside, has the pacer woken when the outside's messages go unread. That happens when one goroutine
// holds a mutex while it waits for the outside, and another wants that mutex: the clock cannot reach the pacer's timer.
func (c *Clock) startRescuer() {
	// Only a coroutine can be resumed from outside its bubble, and the runtime keeps count of that only for a caller in another.
	wakePacer, _ := iter.Pull(func(yield func(struct{}) bool) {
		for signal(c.wake); yield(struct{}{}); {
			signal(c.wake)
		}
	})
	c.outbox <- func() {
		period, never := time.Tick(rescuePeriod), make(chan struct{})
		synctest.Test(&testing.T{}, func(*testing.T) {
			go func() { <-never }() // Or this bubble would count as deadlocked while the coroutine runs.
			var waiting bool
			var admitted int64
			for range period {
				stalled := waiting && admitted == c.admitted.Load()
				if waiting, admitted = len(c.inbox) > 0, c.admitted.Load(); stalled && waiting {
					wakePacer()
				}
			}
		})
	}
}
