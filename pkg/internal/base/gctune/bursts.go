package gctune

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

const (
	sampleInterval = time.Second
	// busyBytes is the allocation per sample above which the process counts as busy.
	busyBytes = 48 << 20
	// idleSamples is how many idle samples in a row end a burst.
	idleSamples = 5
	// longBurst is the allocation of a few seconds. A shorter burst loses more by the move to huge pages than it gains.
	longBurst = 3 << 30
)

// FollowBursts gives the heap huge pages during each long burst of work, until ctx ends. It returns free memory
// to the OS now, after startup, and again after each burst. Go's scavenger would take minutes to do so.
func FollowBursts(ctx context.Context) {
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/goal:bytes"}}
	metrics.Read(samples)
	var burst uint64
	for idle := idleSamples; interrupt.Sleep(ctx, sampleInterval); {
		before := samples[0].Value.Uint64()
		metrics.Read(samples)
		if allocated := samples[0].Value.Uint64() - before; allocated > busyBytes {
			if idle, burst = 0, burst+allocated; burst > longBurst {
				// Go fills the heap from its start. A move of more would bring back pages that it has returned and not used again.
				useHugePages(min(burst, samples[1].Value.Uint64()))
			}
		} else if idle++; idle == idleSamples {
			burst = 0
			useSmallPages()
			debug.FreeOSMemory()
		}
	}
}
