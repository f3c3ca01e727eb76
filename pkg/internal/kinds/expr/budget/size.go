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

// CheckSize rejects a value that would be too large or deep if none of its parts were shared. Shared or
// cyclic parts take little memory, but printing them is a single step that never ends.
func CheckSize(value any) error { return CheckBytes(Size(value)) }

// CheckBytes checks the estimated size of a value before it is built. It takes a float, so that estimates cannot overflow.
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

// CheckEncoded is CheckSize for a value that is about to be written as JSON, HTML or the like, with so many spaces for each level.
func CheckEncoded(value any, spaces int) error {
	// Most values fit even if every byte is escaped, and their text need not be read.
	if (meter{item: ItemBytes, indent: spaces}).spend(value, ValueBytes/escapeBytes, ValueDepth, 0) >= 0 ||
		(meter{item: ItemBytes, indent: spaces, escapes: true}).spend(value, ValueBytes, ValueDepth, 0) >= 0 {
		return nil
	}
	return ErrSize
}

// HasItems reports whether value has more than limit items, counting all levels.
func HasItems(value any, limit int) bool {
	return meter{item: 1, noText: true}.spend(value, limit, ValueDepth, 0) < 0
}

// Fits reports whether value, as JSON, is roughly within the given size and depth.
func Fits(value any, bytes, depth int) bool { return meter{item: 2}.spend(value, bytes, depth, 0) >= 0 }

// meter says what the parts of a value count for.
type meter struct {
	// item is the bytes for each item, and indent those for each of its levels.
	item, indent int
	// escapes counts each byte that an encoding may escape as escapeBytes. noText counts no text at all.
	escapes, noText bool
}

// escapeBytes is the length of the longest escape, such as \u003c.
const escapeBytes = 6

func (m meter) text(text string) int {
	if m.noText {
		return 0
	}
	size := len(text)
	for i := 0; m.escapes && i < len(text); i++ {
		if c := text[i] | 0x20; (c < 'a' || c > 'z') && (text[i] < '0' || text[i] > '9') {
			size += escapeBytes - 1
		}
	}
	return size
}

// spend subtracts the estimated size of value from left, and stops once that is negative.
func (m meter) spend(value any, left, depth, level int) int {
	if left < 0 || level > depth {
		return -1
	}
	switch value := value.(type) {
	case string:
		left -= m.text(value)
	case json.Number:
		left -= m.text(string(value))
	case *big.Int:
		left -= value.BitLen() / 3
	case []int:
		left -= len(value) * (m.item + level*m.indent)
	case []string:
		for _, item := range value {
			left -= m.text(item) + m.item + level*m.indent
		}
	case map[string]string:
		for key, item := range value {
			left -= m.text(key) + m.text(item) + m.item + level*m.indent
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
			left = m.spend(item, left-m.text(key), depth, level+1)
		}
	}
	return left - m.item - level*m.indent
}
