package fieldcache

import (
	"encoding/binary"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// maxNames bounds the searches in one key's names.
const maxNames = 256

// key describes a write. Writes with equal texts have equal managed fields, apart from their names.
type key struct {
	text []byte
	// names are the strings that identify list items, such as an owner's UID or a pod's IP address.
	// Upstream only compares them with each other, so the text has their indexes.
	names []string
	// incomplete says that the text leaves out something that matters.
	incomplete bool
	// invalid says that a list item has no identifier, for which upstream fails also if that list is unchanged.
	invalid bool
}

func newKey() *key { return &key{text: make([]byte, 0, 2048), names: make([]string, 0, 16)} }

func (k *key) number(n int) { k.text = binary.AppendVarint(k.text, int64(n)) }

func (k *key) flags(flags ...bool) {
	var bits byte
	for at, set := range flags {
		if set {
			bits |= 1 << at
		}
	}
	k.text = append(k.text, bits)
}

func (k *key) literal(text string) {
	k.number(len(text))
	k.text = append(k.text, text...)
}

func (k *key) name(name string) {
	// In place of an empty one, upstream may use the schema's default.
	if name == "" || len(k.names) == maxNames {
		k.incomplete = true
		return
	}
	index := slices.Index(k.names, name)
	if index < 0 {
		index, k.names = len(k.names), append(k.names, name)
	}
	k.number(index)
}

// mark is a position in a key, to go back to.
type mark struct {
	text, names int
	incomplete  bool
}

func (k *key) mark() mark { return mark{len(k.text), len(k.names), k.incomplete} }

// finish ends the description of a value that began at start. It drops that of an unchanged one, which has no effect.
func (k *key) finish(start mark, same bool) bool {
	if same {
		k.text, k.names, k.incomplete = k.text[:start.text], k.names[:start.names], start.incomplete
	}
	return same
}

// owners reports false if one is of another version, for which upstream converts the objects.
func (k *key) owners(owners fieldpath.ManagedFields, version fieldpath.APIVersion) bool {
	k.number(len(owners))
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		if owners[name].APIVersion() != version {
			return false
		}
		k.literal(name) // It includes the operation.
		k.set(owners[name].Set())
	}
	return true
}

const endOfList = -1

func (k *key) set(set *fieldpath.Set) {
	set.Members.Iterate(k.element)
	k.number(endOfList)
	set.Children.Iterate(func(element fieldpath.PathElement) {
		k.element(element)
		child, _ := set.Children.Get(element)
		k.set(child)
	})
	k.number(endOfList)
}

func (k *key) element(element fieldpath.PathElement) {
	switch {
	case element.FieldName != nil:
		k.number(0)
		k.literal(*element.FieldName)
	case element.Key != nil:
		k.number(2 + len(*element.Key))
		for _, field := range *element.Key {
			k.literal(field.Name)
			k.identifier(field.Value)
		}
	case element.Value != nil:
		k.number(1)
		k.identifier(*element.Value)
	default:
		k.incomplete = true
	}
}

func (k *key) identifier(id value.Value) {
	k.flags(id.IsString(), id.IsInt())
	switch {
	case id.IsString():
		k.name(id.AsString())
	case id.IsInt(), id.IsFloat():
		k.literal(value.ToString(id))
	default:
		k.incomplete = true
	}
}
