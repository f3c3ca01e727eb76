package fieldcache

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

type structDiffer struct{ fields []structField }

type structField struct {
	index []int
	diff  differ
}

func (d *structDiffer) diff(k *key, was, is reflect.Value) bool {
	start, same := k.mark(), true
	for at, field := range d.fields {
		before := k.mark()
		k.number(at)
		same = k.finish(before, field.diff(k, was.FieldByIndex(field.index), is.FieldByIndex(field.index))) && same
	}
	if !same {
		k.number(endOfList)
		k.flags(was.IsZero(), is.IsZero()) // for omitzero
	}
	return k.finish(start, same)
}

// pointerDiffer, like the differs of lists and maps, compares what one side lacks with the zero value.
func pointerDiffer(kind reflect.Type, pointee differ) differ {
	zero := reflect.New(kind.Elem()).Elem()
	orZero := func(pointer reflect.Value) reflect.Value {
		if pointer.IsNil() {
			return zero
		}
		return pointer.Elem()
	}
	return func(k *key, was, is reflect.Value) bool {
		if was.UnsafePointer() == is.UnsafePointer() {
			return true
		}
		start := k.mark()
		k.flags(was.IsNil(), is.IsNil())
		return k.finish(start, k.optional(pointee, orZero(was), orZero(is)) && was.IsNil() == is.IsNil())
	}
}

// optional calls diff, after a byte that is 1 if the values are equal and so no description follows.
func (k *key) optional(diff differ, was, is reflect.Value) bool {
	at := len(k.text)
	k.flags(false)
	same := diff(k, was, is)
	if same {
		k.text[at] = 1
	}
	return same
}

// sizes describes two lists or maps, and reports whether they are alike in length and in being null.
func (k *key) sizes(was, is reflect.Value) bool {
	k.flags(was.IsNil(), is.IsNil(), was.Len() == 0, is.Len() == 0)
	return was.IsNil() == is.IsNil() && was.Len() == is.Len()
}

// identical reports whether two lists or maps are one, which includes both being nil.
func identical(was, is reflect.Value) bool {
	return was.UnsafePointer() == is.UnsafePointer() && was.Len() == is.Len()
}

func atomicListDiffer(item differ) differ {
	return func(k *key, was, is reflect.Value) bool {
		if identical(was, is) {
			return true
		}
		start := k.mark()
		same := k.sizes(was, is)
		k.flags(was.Len() == is.Len())
		if was.Len() == is.Len() {
			// Items that differ in Go may be equal in JSON, which their description tells.
			k.number(is.Len())
			for at := range is.Len() {
				same = k.optional(item, was.Index(at), is.Index(at)) && same
			}
		}
		return k.finish(start, same)
	}
}

// keyedListDiffer takes the index of each field that identifies an item. An empty one is the item itself.
func keyedListDiffer(kind reflect.Type, keys [][]int, item differ) differ {
	zero := reflect.New(kind.Elem()).Elem()
	return func(k *key, was, is reflect.Value) bool {
		if identical(was, is) {
			return true
		}
		if was.Len() > maxNames || is.Len() > maxNames {
			return diffUnknown(k, was, is)
		}
		start := k.mark()
		same := k.sizes(was, is)
		k.number(was.Len())
		k.number(is.Len())
		for at := range is.Len() {
			fresh, old := is.Index(at), zero
			from := indexOf(was, fresh, keys)
			if from >= 0 {
				old = was.Index(from)
			}
			k.item(is, at, keys)
			same = k.optional(item, old, fresh) && from == at && same
		}
		for at := range was.Len() {
			if k.item(was, at, keys); indexOf(is, was.Index(at), keys) < 0 {
				k.optional(item, was.Index(at), zero)
			}
		}
		return k.finish(start, same)
	}
}

// item adds the identifiers of an item of a list. Upstream has other rules for those that occur twice.
func (k *key) item(list reflect.Value, at int, keys [][]int) {
	k.incomplete = k.incomplete || indexOf(list, list.Index(at), keys) != at
	k.invalid = k.invalid || !slices.ContainsFunc(keys, func(path []int) bool { return !identifierOf(list.Index(at), path).IsZero() })
	for _, path := range keys {
		if id := identifierOf(list.Index(at), path); id.Kind() == reflect.String {
			k.name(id.String())
		} else {
			k.incomplete = k.incomplete || id.IsZero()
			k.number(int(id.Int()))
		}
	}
}

func identifierOf(item reflect.Value, path []int) reflect.Value {
	if len(path) == 0 {
		return item
	}
	return item.FieldByIndex(path)
}

func indexOf(list, item reflect.Value, keys [][]int) int {
	for at := range list.Len() {
		if !slices.ContainsFunc(keys, func(path []int) bool { return !identifierOf(list.Index(at), path).Equal(identifierOf(item, path)) }) {
			return at
		}
	}
	return -1
}

func mapDiffer(kind reflect.Type, entry differ) differ {
	// An entry is not addressable, so it is copied.
	valueOf := func(entries, name reflect.Value) (reflect.Value, bool) {
		copied, found := reflect.New(kind.Elem()).Elem(), entries.MapIndex(name)
		if found.IsValid() {
			copied.Set(found)
		}
		return copied, found.IsValid()
	}
	return func(k *key, was, is reflect.Value) bool {
		if identical(was, is) {
			return true
		}
		start := k.mark()
		same := k.sizes(was, is)
		names := append(was.MapKeys(), is.MapKeys()...)
		slices.SortFunc(names, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, name := range slices.CompactFunc(names, reflect.Value.Equal) {
			old, had := valueOf(was, name)
			fresh, has := valueOf(is, name)
			before := k.mark()
			k.literal(name.String())
			k.flags(had, has)
			same = k.finish(before, k.optional(entry, old, fresh) && had == has) && same
		}
		k.number(endOfList)
		return k.finish(start, same)
	}
}

// unlessEqual is mapDiffer for the common types of maps, which are mostly unchanged. That shows without reflection.
func unlessEqual[M ~map[K]V, K, V comparable](entry differ) differ {
	general := mapDiffer(reflect.TypeFor[M](), entry)
	return func(k *key, was, is reflect.Value) bool {
		return was.IsNil() == is.IsNil() && maps.Equal(*pointerTo[M](was), *pointerTo[M](is)) || general(k, was, is)
	}
}
