package gctune

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"testing/synctest"
	"time"
)

func TestPercent(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 64 << 20: 400, 192 << 20: 200, 384 << 20: 100, 1 << 30: 80, 2 << 30: 150, 8 << 30: 50, 32 << 30: 40} {
		if got := percent(live); got != want {
			t.Errorf("percent(%d) = %d, want %d", live, got, want)
		}
	}
}

func TestPaceRunsAfterEveryCollection(t *testing.T) {
	Pace()
	for range 3 {
		// Each round undoes the target, and ends once a collection has set it again.
		debug.SetGCPercent(50)
		for collections := 0; debug.SetGCPercent(50) != maxPercent; collections++ {
			if collections == 10_000 {
				t.Fatal("no collection set the target again")
			}
			runtime.GC()
		}
	}
}

func TestMemoryIsReleasedOncePerBurst(t *testing.T) {
	forced := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/cycles/forced:gc-cycles"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	synctest.Test(t, func(t *testing.T) {
		before := forced()
		go FollowBursts(t.Context())
		for _, step := range []struct {
			allocate int
			want     uint64
		}{{0, 1}, {busyBytes / 2, 0}, {2 * busyBytes, 1}, {0, 0}} {
			synctest.Wait()
			runtime.KeepAlive(make([]byte, step.allocate))
			time.Sleep(3 * idleSamples * sampleInterval)
			if got := forced() - before; got != step.want {
				t.Errorf("%d bytes were followed by %d collections, want %d", step.allocate, got, step.want)
			}
			before = forced()
		}
	})
}
