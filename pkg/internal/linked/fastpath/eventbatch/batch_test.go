package eventbatch

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

const maxDelay = 500 * time.Millisecond

// delivery is one event's way through a batcher, in the time of a synctest bubble.
type delivery struct {
	index          int
	added, arrived time.Time
}

// play adds an event after each gap, and returns them in the order of arrival.
func play(gaps []time.Duration) []delivery {
	b := newBatcher(maxDelay)
	var arrived []delivery
	for index, gap := range gaps {
		time.Sleep(gap)
		added := time.Now()
		b.add("", func() { arrived = append(arrived, delivery{index, added, time.Now()}) })
	}
	time.Sleep(maxDelay)
	synctest.Wait()
	return arrived
}

func TestEveryEventArrivesInOrderAndInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		gaps := make([]time.Duration, 20000)
		for i := range gaps {
			gaps[i] = time.Duration(random.ExpFloat64() * float64(time.Millisecond) * float64(i/500%7))
		}
		arrived := play(gaps)
		if len(arrived) != len(gaps) {
			t.Fatalf("%d of %d events arrived", len(arrived), len(gaps))
		}
		for index, event := range arrived {
			if held := event.arrived.Sub(event.added); event.index != index || held > maxDelay {
				t.Fatalf("event %d arrived as number %d, after %v", event.index, index, held)
			}
		}
	})
}

func TestQuietClusterSeesNoDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		burst, steady := make([]time.Duration, unbatchedRate), slices.Repeat([]time.Duration{2 * time.Second / unbatchedRate}, 500)
		for _, event := range play(append(burst, steady...)) {
			if !event.arrived.Equal(event.added) {
				t.Fatalf("event %d was held for %v", event.index, event.arrived.Sub(event.added))
			}
		}
	})
}

func TestFloodArrivesInFewBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const seconds = 10
		moments := map[time.Time]bool{}
		for _, event := range play(slices.Repeat([]time.Duration{time.Second / 2000}, 2000*seconds))[2*unbatchedRate:] {
			moments[event.arrived] = true
		}
		// Between batches, a few events pass as unbatched ones.
		if most := 10 * seconds; len(moments) > most {
			t.Errorf("events arrived at %d moments, want at most %d", len(moments), most)
		}
	})
}

func TestEventThatWaitsForTheLastIsHardlyHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const steps = 1000
		b, began, arrived := newBatcher(maxDelay), time.Now(), make(chan bool, 1)
		for range steps {
			b.add("", func() { arrived <- true })
			<-arrived
		}
		if took := time.Since(began); took > steps*waitPerEvent {
			t.Errorf("%d steps were held for %v", steps, took)
		}
	})
}
