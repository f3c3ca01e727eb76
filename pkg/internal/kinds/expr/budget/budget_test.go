package budget

import (
	"encoding/json"
	"math/big"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestAPauseDoesNotCountButSlowStepsDo(t *testing.T) {
	var b Budget
	now := time.Now()
	for _, pause := range []time.Duration{0, time.Hour, time.Millisecond} {
		now = now.Add(pause)
		if err := b.check(now); err != nil {
			t.Fatalf("after a pause of %s: %v", pause, err)
		}
	}
	var err error
	for range Time / maxStepTime {
		now = now.Add(maxStepTime)
		err = b.check(now)
	}
	if err == nil || !strings.Contains(err.Error(), "limit of 2s") {
		t.Errorf("got %v; want the time limit", err)
	}
}

func TestGrowthOfTheHeapStopsARun(t *testing.T) {
	runtime.GC()
	var b Budget
	now := time.Now()
	for i := range 2 {
		if err := b.check(now.Add(time.Duration(i) * memoryGrace)); err != nil {
			t.Fatal(err)
		}
	}
	held := make([]byte, Memory+32<<20)
	if err := b.check(now.Add(2 * memoryGrace)); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v; want the memory limit", err)
	}
	runtime.KeepAlive(held)
}

func TestFitsCountsEveryKindOfValue(t *testing.T) {
	long := strings.Repeat("1", 100)
	for _, value := range []any{
		long, json.Number(long), new(big.Int).Lsh(big.NewInt(1), 300), []string{long}, []any{long}, map[string]any{long: nil},
	} {
		if Fits(value, 90, 5) || !Fits(value, 110, 5) {
			t.Errorf("%T: want a size of about 100 bytes", value)
		}
	}
}
