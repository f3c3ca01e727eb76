package rule

import (
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Merge is a three-way merge, like kubectl apply. It edits present, one map of a node's fields, from
// the values that were applied to those that are wanted, and returns the new record of applied values.
//
// A field is removed only while it has the applied value, and set only if
// it is absent. It is set once: if someone changes or removes it, it stays
// in the record, and is not set again while the same value is wanted.
func Merge[K comparable, V any](present, applied, wanted map[K]V, same func(V, V) bool) map[K]V {
	record := make(map[K]V, len(wanted))
	for key, was := range applied {
		if value, ok := wanted[key]; ok && same(value, was) {
			record[key] = was
		} else if value, ok := present[key]; ok && same(value, was) {
			delete(present, key)
		}
	}
	for key, value := range wanted {
		_, recorded := record[key]
		if _, taken := present[key]; !recorded && !taken {
			present[key], record[key] = value, value
		}
	}
	return record
}

// Unchanged returns the applied fields that still have their applied values.
func Unchanged[K comparable, V any](present, applied map[K]V, same func(V, V) bool) map[K]V {
	intact := maps.Clone(applied)
	maps.DeleteFunc(intact, func(key K, was V) bool {
		value, ok := present[key]
		return !ok || !same(value, was)
	})
	return intact
}

// Same compares values other than amounts.
func Same[V comparable](a, b V) bool { return a == b }

// SameAmount compares amounts, however they are written.
func SameAmount(a, b resource.Quantity) bool { return a.Cmp(b) == 0 }
