package fieldcache

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// detach returns a copy of set whose identifiers do not point into the written object.
func detach(set *fieldpath.Set) *fieldpath.Set {
	return replaceIdentifiers(set, func(id value.Value) value.Value { return value.NewValueInterface(id.Unstructured()) })
}

// rename returns set with each name of from replaced by that of to.
func rename(set *fieldpath.Set, from, to []string) *fieldpath.Set {
	if slices.Equal(from, to) {
		return set
	}
	return replaceIdentifiers(set, func(id value.Value) value.Value {
		if id.IsString() {
			if index := slices.Index(from, id.AsString()); index >= 0 && to[index] != from[index] {
				return value.NewValueInterface(to[index])
			}
		}
		return nil
	})
}

// replaceIdentifiers shares with set each part in which replace returns only nil.
func replaceIdentifiers(set *fieldpath.Set, replace func(value.Value) value.Value) *fieldpath.Set {
	type child struct {
		element fieldpath.PathElement
		set     *fieldpath.Set
	}
	members, children, changed := make([]fieldpath.PathElement, 0, 16), make([]child, 0, 16), false
	set.Members.Iterate(func(element fieldpath.PathElement) {
		members = append(members, replaceIn(element, replace))
		changed = changed || members[len(members)-1] != element
	})
	set.Children.Iterate(func(element fieldpath.PathElement) {
		old, _ := set.Children.Get(element)
		children = append(children, child{replaceIn(element, replace), replaceIdentifiers(old, replace)})
		changed = changed || children[len(children)-1] != child{element, old}
	})
	if !changed {
		return set
	}
	replaced := &fieldpath.Set{Members: fieldpath.MakePathElementSet(len(members))}
	for _, member := range members {
		replaced.Members.Insert(member)
	}
	for _, child := range children {
		*replaced.Children.Descend(child.element) = *child.set
	}
	return replaced
}

func replaceIn(element fieldpath.PathElement, replace func(value.Value) value.Value) fieldpath.PathElement {
	if element.Value != nil {
		if id := replace(*element.Value); id != nil {
			element.Value = new(id)
		}
	}
	if element.Key != nil {
		for at, field := range *element.Key {
			if id := replace(field.Value); id != nil {
				element.Key = new(slices.Clone(*element.Key))
				(*element.Key)[at].Value = id
			}
		}
	}
	return element
}
