package budget

import "fmt"

// Limits on a value that a program builds.
const (
	ValueBytes = 16 << 20
	ValueDepth = 1000
)

// CheckSize refuses a value that would be too large or deep as JSON. Parts that are shared,
// or hold themselves, make such a value from little memory, and printing it is one endless step.
func CheckSize(value any) error {
	if spend(value, ValueBytes, ValueDepth) < 0 {
		return fmt.Errorf("it builds a value past the limit of %d MiB or %d levels", ValueBytes>>20, ValueDepth)
	}
	return nil
}

// spend takes about the size of value from left, and stops below zero.
func spend(value any, left, depth int) int {
	if left < 0 || depth < 0 {
		return -1
	}
	switch value := value.(type) {
	case string:
		left -= len(value)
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
