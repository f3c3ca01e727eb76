package virtualclock

import (
	"cmp"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

const (
	samplePeriod = time.Second
	// A clock that has not moved for so many samples is reported, and then given up if nothing inside can run.
	stalledSamples, stuckSamples = 3, 9
)

// Status is the state of a Clock.
type Status struct {
	Now  time.Time
	Lead time.Duration
	// Speed is the pace that was asked for, and Reached that of the last second.
	Speed, Reached float64
	// Until is the end of the advance that is under way, or zero.
	Until time.Time
	// HeldBy says what has kept the clock from moving for some seconds, and Stuck that it always will.
	HeldBy string
	Stuck  bool
	// Late are the clients that the clock has stopped waiting for since the last advance began.
	Late []string
}

// stall is what the watchdog has seen.
type stall struct {
	reached float64
	heldBy  string
	stuck   bool
}

// Status is called outside.
func (c *Clock) Status() Status {
	now := c.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	status := Status{
		Now: now, Lead: max(time.Until(now), 0), Speed: c.pace.speed, Reached: cmp.Or(c.stall.reached, 1),
		HeldBy: c.stall.heldBy, Stuck: c.stall.stuck, Late: slices.Clone(c.holds.late),
	}
	if c.pace.advance != nil {
		status.Until = c.pace.advance.until
	}
	return status
}

// watch measures the speed, and finds out why a clock does not move.
func (c *Clock) watch() {
	var polls int64
	var still, blocked int
	var seen stall
	for before, sampled := c.Now(), time.Now(); !seen.stuck; {
		time.Sleep(samplePeriod)
		now, polled := c.Now(), c.polls.Load()
		seen.reached = max(now.Sub(before).Seconds()/time.Since(sampled).Seconds(), 0.001)
		still++
		switch {
		case now.After(before):
			still, blocked, seen.heldBy = 0, 0, ""
		case still < stalledSamples:
		case polled != polls:
			blocked, seen.heldBy = 0, busy
		case still%stalledSamples == 0:
			var waits bool
			if seen.heldBy, waits = blame(goroutines()); waits {
				blocked += stalledSamples
			} else {
				blocked = 0
			}
			seen.stuck = blocked >= stuckSamples
		}
		before, sampled, polls = now, time.Now(), polled
		c.mu.Lock()
		c.stall = seen
		c.mu.Unlock()
	}
	c.options.Stuck(seen.heldBy)
}

const busy = "the work that is due"

func goroutines() string {
	var dump strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&dump, 2)
	return dump.String()
}

// blame reads a dump of all goroutines for what stops the clock, and reports whether that is a wait that nothing inside can end.
func blame(dump string) (cause string, waits bool) {
	for stack := range strings.SplitSeq(dump, "\n\n") {
		header, frames, _ := strings.Cut(stack, "\n")
		_, state, _ := strings.Cut(header, "[")
		if !strings.Contains(state, "synctest bubble") || strings.Contains(state, "(durable)") || strings.Contains(frames, "(*Clock).startRescuer") {
			continue
		}
		state, _, _ = strings.Cut(state, ",")
		switch caller := firstCaller(frames); {
		case state == "running" || state == "runnable" || state == "syscall" || state == "preempted" || strings.HasPrefix(state, "GC "):
			return busy, false
		case strings.Contains(caller, "virtualclock.(*Clock).Call"):
			return "calls to programs outside the control plane", false
		case !strings.Contains(caller, "virtualclock.(*Clock).runPacer"):
			cause = fmt.Sprintf("%s, which is blocked in %s", caller, state)
		}
	}
	return cmp.Or(cause, busy), cause != ""
}

// firstCaller is the innermost function of a stack that is not the standard library's.
func firstCaller(frames string) (caller string) {
	for line := range strings.Lines(frames) {
		if end := strings.LastIndex(line, "("); end > 0 && line[0] != '\t' && !strings.HasPrefix(line, "created by ") {
			caller = line[:end]
			if domain, _, found := strings.Cut(caller, "/"); found && strings.Contains(domain, ".") {
				break
			}
		}
	}
	return caller
}
