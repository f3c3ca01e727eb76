package budget

import (
	"testing"
	"testing/synctest"
)

// The limits on time and memory are both checked by the time spent.
func TestTimeIsSpentWhileAVirtualClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Budget
		for b.spent == 0 {
			if err := b.LargeStep(); err != nil {
				t.Fatalf("no time was spent until %v", err)
			}
		}
	})
}
