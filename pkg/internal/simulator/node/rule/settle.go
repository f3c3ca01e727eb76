package rule

import (
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Settle edits present, one kind of a node's things, so that it goes from what
// was given to what is wanted. It returns what is then on record as given.
//
// A thing is taken back only while it is as it was given, and given only where
// there is none. It is given once: if someone changes or removes it, it stays
// on record, and so is not given again while the same value is wanted.
func Settle[K comparable, V any](present, given, wanted map[K]V, same func(V, V) bool) map[K]V {
	record := make(map[K]V, len(wanted))
	for key, was := range given {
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

// Intact returns those given things that are still present as they were given.
func Intact[K comparable, V any](present, given map[K]V, same func(V, V) bool) map[K]V {
	intact := maps.Clone(given)
	maps.DeleteFunc(intact, func(key K, was V) bool {
		value, ok := present[key]
		return !ok || !same(value, was)
	})
	return intact
}

// Same compares things other than amounts.
func Same[V comparable](a, b V) bool { return a == b }

// SameAmount compares amounts, however they are written.
func SameAmount(a, b resource.Quantity) bool { return a.Cmp(b) == 0 }
