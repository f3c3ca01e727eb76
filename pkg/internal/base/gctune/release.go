package gctune

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

const (
	lookEvery = time.Second
	// busyBytes is what a process under load allocates between two looks, and one at rest does not.
	busyBytes = 48 << 20
	// restLooks is how many calm looks in a row end a burst.
	restLooks = 5
)

// Tend gives back the memory that only the process's start needed, and then that of each burst
// of work, until ctx ends. Go would take minutes over it.
func Tend(ctx context.Context) {
	debug.FreeOSMemory()
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	for calm := restLooks; interrupt.Sleep(ctx, lookEvery); {
		before := allocated[0].Value.Uint64()
		if metrics.Read(allocated); allocated[0].Value.Uint64()-before > busyBytes {
			calm = 0
		} else if calm++; calm == restLooks {
			debug.FreeOSMemory()
		}
	}
}
