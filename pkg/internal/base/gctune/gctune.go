// Package gctune paces the garbage collector of a process that allocates quickly
// and often holds little. At Go's default, a small cluster under load spends a
// quarter of its CPU time collecting, to save memory that nobody is short of.
package gctune

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is how far the heap may grow between collections, within the bounds below.
	headroom = 384 << 20
	// A large heap may grow by four fifths, and a small one fivefold.
	leastPercent, mostPercent = 80, 400
	// Marking a vast heap misses the processor's caches, and at leastPercent takes near a third of all CPU time.
	vast, vastPercent = 2 << 30, 150
)

// Pace sets the collector's target now, and again after every collection for
// the rest of the process's life.
func Pace() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percent(live[0].Value.Uint64()))
	// Nothing refers to this object, so its cleanup runs after the next collection.
	// It holds a pointer to stay out of the allocator's shared blocks for tiny objects.
	runtime.AddCleanup(new(*byte), func(struct{}) { Pace() }, struct{}{})
}

func percent(live uint64) int {
	if live >= vast {
		return vastPercent
	}
	return int(min(max(100*headroom/max(live, 1), leastPercent), mostPercent))
}
