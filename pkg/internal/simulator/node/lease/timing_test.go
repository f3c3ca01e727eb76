package lease

import (
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

func TestWritesForEachHeartbeat(t *testing.T) {
	const duration = 200 * time.Second
	owner := node.Info{Name: "n", UID: "uid"}
	for name, test := range map[string]struct {
		timing          Timing
		beats, required int
	}{
		"the default grace period": {Timing{Duration: duration, MaxInterval: 25 * time.Second}, 40, 20},
		"a long one":               {Timing{Duration: duration, MaxInterval: 100 * time.Second}, 20, 20},
		"no node controller":       {Timing{Duration: duration}, 20, 20},
	} {
		start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		lease, beats, required := Renewed(nil, owner, duration, start), 0, 0
		for now := start; now.Sub(start) < 1000*time.Second; beats++ {
			now = now.Add(test.timing.interval())
			// The beats are a little late in turn.
			if at := now.Add(time.Duration(beats%3) * time.Second); !test.timing.canWait(lease, owner, at) {
				lease, required = Renewed(lease, owner, duration, at), required+1
			}
		}
		if beats != test.beats || required != test.required {
			t.Errorf("%s: %d of %d heartbeats need a write, want %d of %d", name, required, beats, test.required, test.beats)
		}
		if test.timing.canWait(lease, node.Info{Name: "n", UID: "another"}, lease.Spec.RenewTime.Time) {
			t.Errorf("%s: the Lease of an earlier node of that name is not written", name)
		}
	}
}
