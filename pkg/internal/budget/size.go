package budget

import (
	"encoding/json"
	"fmt"
	"math/big"
)

// Limits on a value that a program builds.
const (
	ValueBytes = 16 << 20
	ValueDepth = 1000
	// ItemBytes is what an item of a list or an object takes in memory, apart from its text.
	ItemBytes = 16
	// ValueItems is how many items fit into a value.
	ValueItems = ValueBytes / ItemBytes
)

// ErrSize is the error for a value past those limits.
var ErrSize = fmt.Errorf("it builds a value past the limit of %d MiB or %d levels", ValueBytes>>20, ValueDepth)

// CheckSize refuses a value that would be too large or deep if none of its parts were shared. Parts that
// are shared, or hold themselves, make such a value from little memory, and printing it is one endless step.
func CheckSize(value any) error { return CheckBytes(Size(value)) }

// CheckBytes refuses the size of a value before it is built. A float does not overflow in the estimate.
func CheckBytes(size float64) error {
	if size > ValueBytes {
		return ErrSize
	}
	return nil
}

// Size is about the memory that a copy of value takes. It stops counting once that is past the limits.
func Size(value any) float64 {
	return float64(ValueBytes - meter{item: ItemBytes}.spend(value, ValueBytes, ValueDepth, 0))
}

// IndentedSize is Size for a value that is printed with so many spaces for each level.
func IndentedSize(value any, spaces int) float64 {
	return float64(ValueBytes - meter{item: ItemBytes, indent: spaces}.spend(value, ValueBytes, ValueDepth, 0))
}

// Fits reports whether value, as JSON, has about so many bytes and levels at most.
func Fits(value any, bytes, depth int) bool { return meter{item: 2}.spend(value, bytes, depth, 0) >= 0 }

// meter has the bytes that each item counts for, and those for each of its levels.
type meter struct{ item, indent int }

// spend takes about the size of value from left, and stops below zero.
func (m meter) spend(value any, left, depth, level int) int {
	if left < 0 || level > depth {
		return -1
	}
	switch value := value.(type) {
	case string:
		left -= len(value)
	case json.Number:
		left -= len(value)
	case *big.Int:
		left -= value.BitLen() / 3
	case []int:
		left -= len(value) * (m.item + level*m.indent)
	case []string:
		for _, item := range value {
			left -= len(item) + m.item + level*m.indent
		}
	case map[string]string:
		for key, item := range value {
			left -= len(key) + len(item) + m.item + level*m.indent
		}
	case []any:
		for _, item := range value {
			left = m.spend(item, left, depth, level+1)
		}
	case [][]any:
		for _, item := range value {
			left = m.spend(item, left, depth, level+1)
		}
	case map[string]any:
		for key, item := range value {
			left = m.spend(item, left-len(key), depth, level+1)
		}
	}
	return left - m.item - level*m.indent
}
