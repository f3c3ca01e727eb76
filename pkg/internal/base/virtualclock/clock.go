// Package virtualclock runs goroutines on a clock that can go faster than real time, and connects them to the rest of the process.
//
// Those goroutines are "inside" a testing/synctest bubble, whose clock jumps to the next timer whenever all of them wait
// on the bubble's own channels and timers. One that waits on anything else, such as a socket or a mutex, stops the clock.
// To use a channel, timer or context of the inside from outside is fatal. Each function here says on which side it is called.
package virtualclock

import (
	"context"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// ClientTimeout is how long, in real time, the clock waits for one client.
const ClientTimeout = 2 * time.Second

// Options configure a Clock.
type Options struct {
	// Start is the clock's first time, which is not before the real one.
	Start time.Time
	// Save stores that the clock has not passed limit by the real time at. It is called before the clock
	// gets further ahead than the last call allows, and the clock stays behind that limit if it fails.
	Save func(at, limit time.Time) error
	// Stuck is called, outside, if the clock can never move again.
	Stuck func(cause string)
}

// Clock is a virtual clock. It runs until the process ends.
type Clock struct {
	options Options
	// inbox and outbox carry functions to run on the other side.
	inbox, outbox chan func()
	// tickets are channels made outside, as the inside cannot make one that both sides may use.
	tickets chan chan bool
	// ticks come with real time.
	ticks chan struct{}
	// wake, a channel of the inside, has the pacer plan again.
	wake chan struct{}

	now atomic.Int64
	// crossings counts the outside's messages, admitted those that the inside has taken, and polls its own work.
	crossings, admitted, polls atomic.Int64

	mu    sync.Mutex
	pace  pace
	holds holds
	stall stall
}

// Start is called outside. It returns a clock at speed 1.
func Start(options Options) *Clock {
	c := &Clock{
		options: options,
		inbox:   make(chan func(), 1024), outbox: make(chan func(), 1024),
		tickets: make(chan chan bool, 64), ticks: make(chan struct{}, 1),
		pace:  pace{speed: 1},
		holds: holds{clients: map[string]*client{}},
	}
	c.now.Store(options.Start.UnixNano())
	go func() {
		for {
			c.tickets <- make(chan bool, 1)
		}
	}()
	go func() {
		for f := range c.outbox {
			go f()
		}
	}()
	go c.tick()
	go c.watch()
	// The test never ends, so nothing reports to its T.
	go synctest.Test(&testing.T{}, func(*testing.T) {
		time.Sleep(time.Until(options.Start))
		c.wake = make(chan struct{}, 1)
		c.startRescuer()
		c.runPacer()
	})
	return c
}

// Now works on either side. It is the clock's time.
func (c *Clock) Now() time.Time {
	if Inside() {
		return time.Now()
	}
	return time.Unix(0, c.now.Load())
}

// RealNow works on either side. It is the real time.
func RealNow() time.Time {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // It fails only for a bad address.
	return time.Unix(0, now.Nano())
}

// Inside reports whether the caller is inside, where time.Now has no monotonic reading.
func Inside() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal ignores that reading.
}

// Go is called outside. It starts f inside.
func (c *Clock) Go(f func()) {
	c.crossings.Add(1)
	c.inbox <- f
}

// Run is called outside. It runs f inside with a context that ends when ctx does, and waits for it.
func (c *Clock) Run(ctx context.Context, f func(context.Context) error) error {
	started, result := make(chan context.CancelFunc, 1), make(chan error, 1)
	c.Go(func() {
		inner, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		started <- cancel
		result <- f(inner)
	})
	defer context.AfterFunc(ctx, func() { c.Go(<-started) })()
	return <-result
}

// Poll is called inside. It starts what the outside has sent. The pacer does that only
// when all else is idle, so code that runs throughout a long burst of work must call it.
func (c *Clock) Poll() {
	c.polls.Add(1)
	c.drain()
}

func (c *Clock) drain() {
	for {
		select {
		case f := <-c.inbox:
			c.admit(f)
		default:
			return
		}
	}
}

func (c *Clock) admit(f func()) {
	c.admitted.Add(1)
	c.replan()
	go f()
}

// replan, called inside, keeps the clock from moving before the pacer has seen a change.
func (c *Clock) replan() {
	c.now.Store(time.Now().UnixNano())
	signal(c.wake)
}

// Call is called inside. It runs f outside and waits for it. The clock stands still meanwhile, but no longer than ClientTimeout.
func (c *Clock) Call(f func()) {
	ticket, finished := <-c.tickets, make(chan struct{})
	c.now.Store(time.Now().UnixNano())
	c.outbox <- func() {
		late := time.AfterFunc(ClientTimeout, func() { ticket <- false })
		if f(); late.Stop() {
			ticket <- true
		} else {
			c.Go(func() { close(finished) })
		}
	}
	for {
		select {
		case done := <-ticket:
			if c.replan(); !done {
				<-finished
			}
			return
		case other := <-c.inbox: // f may need it, and the pacer cannot wake.
			c.admit(other)
		}
	}
}

// await is Call for what may never happen, such as a read from an idle connection. The clock goes on meanwhile.
func (c *Clock) await(f func()) {
	finished := make(chan struct{})
	c.outbox <- func() {
		f()
		c.Go(func() { close(finished) })
	}
	<-finished
}

// tick wakes the pacer: often while the outside is talking to the inside, and seldom otherwise.
func (c *Clock) tick() {
	const quick, slow, quickTicks = time.Millisecond, 20 * time.Millisecond, 200
	var seen int64
	for left := 0; ; left-- {
		if crossings := c.crossings.Load(); crossings != seen {
			seen, left = crossings, quickTicks
		}
		if left > 0 {
			time.Sleep(quick)
		} else {
			time.Sleep(slow)
		}
		signal(c.ticks)
	}
}
