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
)

// CheckSize refuses a value that would be too large or deep as JSON. Parts that are shared,
// or hold themselves, make such a value from little memory, and printing it is one endless step.
func CheckSize(value any) error {
	if !Fits(value, ValueBytes, ValueDepth) {
		return fmt.Errorf("it builds a value past the limit of %d MiB or %d levels", ValueBytes>>20, ValueDepth)
	}
	return nil
}

// Fits reports whether value, as JSON, has about so many bytes and levels at most.
func Fits(value any, bytes, depth int) bool { return spend(value, bytes, depth) >= 0 }

// spend takes about the size of value from left, and stops below zero.
func spend(value any, left, depth int) int {
	if left < 0 || depth < 0 {
		return -1
	}
	switch value := value.(type) {
	case string:
		left -= len(value)
	case json.Number:
		left -= len(value)
	case *big.Int:
		left -= value.BitLen() / 3
	case []string:
		for _, item := range value {
			left -= len(item) + 2
		}
	case []any:
		for _, item := range value {
			left = spend(item, left, depth-1)
		}
	case map[string]any:
		for key, item := range value {
			left = spend(item, left-len(key), depth-1)
		}
	}
	return left - 2
}
