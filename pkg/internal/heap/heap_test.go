package heap

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestPercent(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 64 << 20: 400, 160 << 20: 200, 320 << 20: 100, 8 << 30: 75} {
		if got := percent(live); got != want {
			t.Errorf("percent(%d) = %d, want %d", live, got, want)
		}
	}
}

func TestPaceOutlastsCollections(t *testing.T) {
	Pace()
	for range 3 {
		// Each round undoes the target, and ends once a collection has set it again.
		debug.SetGCPercent(50)
		for collections := 0; debug.SetGCPercent(50) != mostPercent; collections++ {
			if collections == 10_000 {
				t.Fatal("no collection set the target again")
			}
			runtime.GC()
		}
	}
}
