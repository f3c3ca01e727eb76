package workloop

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// phases is few because writes that come together share an fsync and warm caches, and cost half as much.
const phases = 20

// NextSlot returns the first of name's slots that is later than after. They
// are one period apart and their phase depends on the name alone, so periodic
// work is spread evenly over objects and keeps its rhythm across restarts.
func NextSlot(name string, after time.Time, period time.Duration) time.Time {
	sum := sha256.Sum256([]byte(name))
	phase := period / phases * time.Duration(binary.BigEndian.Uint64(sum[:])%phases)
	return after.Add(-phase).Truncate(period).Add(period + phase)
}
