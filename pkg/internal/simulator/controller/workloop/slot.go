package workloop

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// phases is small because simultaneous writes share an fsync and warm caches, and cost half as much.
const phases = 20

// Slots are the times of periodic work. Their phase depends only on an object's name,
// so the work is spread evenly over objects and keeps its schedule across restarts.
type Slots struct {
	Period time.Duration
	// Together gives all objects one phase.
	Together bool
}

// Next returns the first of name's slots that is later than after.
func (s Slots) Next(name string, after time.Time) time.Time {
	var phase time.Duration
	if !s.Together {
		sum := sha256.Sum256([]byte(name))
		phase = s.Period / phases * time.Duration(binary.BigEndian.Uint64(sum[:])%phases)
	}
	return after.Add(-phase).Truncate(s.Period).Add(s.Period + phase)
}
