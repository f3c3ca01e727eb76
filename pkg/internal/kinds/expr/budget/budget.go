// Package budget stops a user's program that runs for too long or takes too much memory.
package budget

import (
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
)

// Limits on one run of a program.
const (
	Steps  = 1_000_000
	Time   = 2 * time.Second
	Memory = 256 << 20
	// Growth is the heap growth at which a run is stopped. It is below Memory, to allow for the step in progress.
	Growth = Memory - 4*ValueBytes
)

const (
	// The interval between checks of the heap. A shorter run never pays for one.
	memoryGrace = 2 * time.Millisecond
	// One pause of the whole process, such as a laptop's sleep, must not fail a good program.
	maxStepTime = Time / 4
	// Reading the clock costs more than most steps do.
	stepsPerCheck = 8
)

// Budget is what one run has used, by the real clock, as a virtual one stands still meanwhile. The zero value is unused.
type Budget struct {
	// MemoryOnly turns off the limits on steps and time, for a caller that has its own timeout.
	MemoryOnly bool

	steps                  int
	lastCheck              time.Time
	spent, lastMemoryCheck time.Duration
	ceiling                uint64
	err                    error
}

// Step counts a step of the program, and returns Err.
func (b *Budget) Step() error {
	if b.steps++; b.steps%stepsPerCheck == 0 && b.err == nil {
		b.err = b.check(virtualclock.RealNow())
	}
	return b.err
}

// LargeStep is Step for one that may build a whole value, so that the limits are checked at once.
func (b *Budget) LargeStep() error {
	if b.steps++; b.err == nil {
		b.err = b.check(virtualclock.RealNow())
	}
	return b.err
}

// Err names the limit that the run has passed, if any.
func (b *Budget) Err() error { return b.err }

func (b *Budget) check(now time.Time) error {
	if !b.lastCheck.IsZero() {
		b.spent += min(now.Sub(b.lastCheck), maxStepTime)
	}
	b.lastCheck = now
	switch {
	case b.steps > Steps && !b.MemoryOnly:
		return fmt.Errorf("it ran past the limit of %d steps", Steps)
	case b.spent > Time && !b.MemoryOnly:
		return fmt.Errorf("it ran past the limit of %s", Time)
	case b.spent < b.lastMemoryCheck+memoryGrace:
		return nil
	}
	b.lastMemoryCheck = b.spent
	// Go does not count memory per goroutine, so measure the growth of the whole heap.
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	used := sample[0].Value.Uint64()
	if b.ceiling == 0 {
		b.ceiling = used + Growth
	}
	if used > b.ceiling {
		return fmt.Errorf("it needs more than the limit of %d MiB of memory", Memory>>20)
	}
	return nil
}
