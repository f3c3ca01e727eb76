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
)

// ReleaseMemory returns free memory to the OS now, after startup, and again after each burst
// of work, until ctx ends. Go's scavenger would take minutes to do so.
func ReleaseMemory(ctx context.Context) {
	debug.FreeOSMemory()
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	for idle := idleSamples; interrupt.Sleep(ctx, sampleInterval); {
		before := allocated[0].Value.Uint64()
		if metrics.Read(allocated); allocated[0].Value.Uint64()-before > busyBytes {
			idle = 0
		} else if idle++; idle == idleSamples {
			debug.FreeOSMemory()
		}
	}
}
