package virtualclock

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// maxStep is the most that the clock moves before it looks at the outside again.
	maxStep = time.Second
	// reserve is how far a stored limit is ahead of a hurrying clock, and so the most that it jumps after a crash.
	reserve = 10 * time.Minute
	// stepPause is how long, in real time, the clock waits for the next step after AdvanceTo.
	stepPause = time.Second
)

// pace is how fast the clock is to go.
type pace struct {
	// speed is +Inf for as fast as possible.
	speed   float64
	advance *advance
	// lead is the distance to real time that the clock keeps at speed 1, and saved the most that is stored.
	lead, saved time.Duration
	// allowed is how far the clock may run at a speed above 1, as of the real time planned.
	allowed, planned time.Time
	// pausedUntil is a real time. Before it the clock uses up its lead, and the stored limit is not lowered.
	pausedUntil time.Time
}

type advance struct {
	until time.Time
	pause time.Duration
	// done, a channel of the outside, gets the result.
	done chan error
}

// hurries is false during a pause, whatever the speed.
func (p *pace) hurries(realNow time.Time) bool {
	return p.advance != nil || p.speed > 1 && !realNow.Before(p.pausedUntil)
}

// SetSpeed is called outside. It sets the pace between advances. It is at least 1, and +Inf is as fast as possible.
func (c *Clock) SetSpeed(speed float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pace.speed = max(speed, 1)
}

// Advance is called outside. It runs the clock as fast as possible for that long. It returns once all that was
// due is done and the outside's clients have had their turn. When ctx ends, the clock goes back to its speed.
func (c *Clock) Advance(ctx context.Context, duration time.Duration) error {
	return c.advance(ctx, &advance{until: c.Now().Add(duration)})
}

// AdvanceTo is Advance for a caller that takes many short steps. The time may have passed already. The clock then
// stands still for a moment, so that the caller acts at that very time, however quick the machine is.
func (c *Clock) AdvanceTo(ctx context.Context, until time.Time) error {
	return c.advance(ctx, &advance{until: until, pause: stepPause})
}

func (c *Clock) advance(ctx context.Context, wanted *advance) error {
	wanted.done = make(chan error, 1)
	c.mu.Lock()
	busy := c.pace.advance != nil
	if !busy {
		c.pace.advance, c.holds.late = wanted, nil
	}
	c.mu.Unlock()
	if busy {
		return errors.New("another command is advancing the clock: wait for it, or interrupt it")
	}
	c.Go(func() {})
	select {
	case err := <-wanted.done:
		return err
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pace.advance == wanted {
			c.pace.advance = nil
		}
		return context.Cause(ctx)
	}
}

// runPacer is the goroutine of the inside that decides when the clock moves: it does while the pacer
// sleeps, and stands still while the pacer waits on a channel of the outside.
func (c *Clock) runPacer() {
	timer := time.NewTimer(0)
	for {
		now := time.Now()
		c.now.Store(now.UnixNano())
		if step := c.nextStep(RealNow(), now); step > 0 {
			timer.Reset(step)
			select {
			case <-timer.C:
			case <-c.wake:
			}
			c.drain()
			continue
		}
		select {
		case f := <-c.inbox:
			c.admitted.Add(1)
			go f()
		case <-c.ticks:
		}
	}
}

// nextStep returns how far the clock may move now.
func (c *Clock) nextStep(realNow, now time.Time) time.Duration {
	// Real time in small portions would keep the pacer from ever resting.
	const minStep = 500 * time.Microsecond
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &c.pace
	elapsed := max(realNow.Sub(p.planned), 0)
	p.planned, p.lead = realNow, max(p.lead, now.Sub(realNow))
	held := c.holds.apply(realNow, now, p.hurries(realNow))
	// A timer for until itself has fired, and its work is done, once the clock has passed it.
	if p.advance != nil && now.After(p.advance.until) && !held {
		p.lead, p.pausedUntil = max(now.Sub(realNow), 0), realNow.Add(p.advance.pause)
		if p.advance.pause > 0 {
			p.finish(nil)
		} else {
			p.finish(c.save(realNow, p.lead))
		}
	}
	hurries := p.hurries(realNow)
	paused := !hurries && realNow.Before(p.pausedUntil)
	if paused {
		p.lead = max(now.Sub(realNow), 0)
	}

	step := realNow.Add(p.lead).Sub(now)
	if step < minStep {
		step = 0
	}
	if held || !hurries {
		p.allowed = now
	} else {
		// Time that the work has taken is not made up for.
		p.lead = max(now.Sub(realNow), 0)
		step = max(p.hurry(now, elapsed), realNow.Sub(now))
	}
	step = min(step, maxStep)

	var err error
	if lead := now.Add(step).Sub(realNow); lead > p.saved && hurries {
		err = c.save(realNow, lead+reserve)
	} else if p.saved > p.lead+time.Second && !hurries && !paused {
		_ = c.save(realNow, p.lead) // The earlier limit is only further ahead than need be.
	}
	if err != nil {
		p.speed = 1
		p.finish(err)
		return 0
	}
	return step
}

// hurry returns how far the clock may move while nothing holds it, after some real time has elapsed.
func (p *pace) hurry(now time.Time, elapsed time.Duration) time.Duration {
	if p.advance != nil {
		return p.advance.until.Sub(now) + 1
	}
	// A clock that cannot keep its speed makes up for only so much.
	const backlog, fastest = 250 * time.Millisecond, 1e9
	if p.speed >= fastest {
		return maxStep
	}
	scaled := func(d time.Duration) time.Duration { return time.Duration(float64(d) * p.speed) }
	ahead := min(max(p.allowed.Sub(now), 0)+scaled(min(elapsed, backlog)), scaled(backlog))
	if p.allowed = now.Add(ahead); ahead < scaled(time.Millisecond) && ahead < maxStep {
		return 0
	}
	return ahead
}

func (p *pace) finish(err error) {
	if p.advance != nil {
		p.advance.done <- err
		p.advance = nil
	}
}

// save needs the lock.
func (c *Clock) save(realNow time.Time, lead time.Duration) error {
	c.pace.saved = lead
	if err := c.options.Save(realNow, realNow.Add(lead)); err != nil {
		c.pace.saved = 0
		return fmt.Errorf("store the cluster's time: %w", err)
	}
	return nil
}
