package workloop

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// phases is small because simultaneous writes share an fsync and warm caches, and cost half as much.
const phases = 20

// NextSlot returns the first of name's time slots that is later than after. Slots
// are one period apart and their phase depends only on the name, so periodic work
// is spread evenly over objects and keeps its schedule across restarts.
func NextSlot(name string, after time.Time, period time.Duration) time.Time {
	sum := sha256.Sum256([]byte(name))
	phase := period / phases * time.Duration(binary.BigEndian.Uint64(sum[:])%phases)
	return after.Add(-phase).Truncate(period).Add(period + phase)
}
