package workloop

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// NextSlot returns the first of name's slots that is later than after. They
// are one period apart and their phase depends on the name alone, so periodic
// work is spread evenly over objects and keeps its rhythm across restarts.
func NextSlot(name string, after time.Time, period time.Duration) time.Time {
	sum := sha256.Sum256([]byte(name))
	phase := time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(period))
	return after.Add(-phase).Truncate(period).Add(period + phase)
}
