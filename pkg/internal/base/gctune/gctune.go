// Package gctune tunes the garbage collector for a process that allocates quickly
// but often has a small live heap. With Go's default GOGC, a small cluster under
// load spends a quarter of its CPU time collecting, to save very little memory.
package gctune

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is how far the heap may grow between collections, within the bounds below.
	headroom = 384 << 20
	// A large heap may grow by 80%, and a small one by 400%.
	minPercent, maxPercent = 80, 400
	// Marking a huge heap misses the CPU caches, and at minPercent takes nearly a third of all CPU time.
	hugeHeap, hugePercent = 2 << 30, 150
	// Beyond this much growth, memory is scarcer than CPU time.
	maxHeadroom, minHugePercent = 4 << 30, 40
)

// Pace sets the GC percentage now, and again after every collection for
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
	if live >= hugeHeap {
		return int(min(max(100*maxHeadroom/live, minHugePercent), hugePercent))
	}
	return int(min(max(100*headroom/max(live, 1), minPercent), maxPercent))
}
