package plan

import (
	"maps"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

// defaults are our arguments for a component, by flag name.
type defaults map[string]string

// setIf adds an argument unless its value is empty.
func (d defaults) setIf(key, value string) {
	if value != "" {
		d[key] = value
	}
}

type argument = v1alpha1.ExtraArg

// arguments stay keyed until they are rendered.
type arguments []argument

// with returns the defaults, sorted, and then the user's arguments. These are
// appended, so a list flag grows; one marked as an override takes the place of
// the last argument with its key.
func (d defaults) with(extra arguments) arguments {
	var all arguments
	for _, key := range slices.Sorted(maps.Keys(d)) {
		all = append(all, argument{Key: key, Value: new(d[key])})
	}
	for _, argument := range extra {
		if index := all.lastIndex(argument.Key); argument.Override && index >= 0 {
			all[index] = argument
		} else {
			all = append(all, argument)
		}
	}
	return all
}

func (a arguments) lastIndex(key string) int {
	for index, argument := range slices.Backward(a) {
		if argument.Key == key {
			return index
		}
	}
	return -1
}

// has reports whether any of the flags is given.
func (a arguments) has(keys ...string) bool {
	return slices.ContainsFunc(a, func(argument argument) bool { return slices.Contains(keys, argument.Key) })
}

func (a arguments) without(key string) arguments {
	return slices.DeleteFunc(slices.Clone(a), func(argument argument) bool { return argument.Key == key })
}

// last returns the value that a flag ends up with.
func (a arguments) last(key string) (string, bool) {
	index := a.lastIndex(key)
	if index < 0 {
		return "", false
	}
	if a[index].Value == nil {
		return "true", true
	}
	return *a[index].Value, true
}

func (a arguments) render() []string {
	rendered := make([]string, len(a))
	for index, argument := range a {
		rendered[index] = "--" + argument.Key
		if argument.Value != nil {
			rendered[index] += "=" + *argument.Value
		}
	}
	return rendered
}

func (b builder) patches(component string) []v1alpha1.ComponentPatch {
	return slices.DeleteFunc(slices.Clone(b.cluster.ComponentsPatches), func(patch v1alpha1.ComponentPatch) bool {
		return patch.Name != component
	})
}

// extraArgs are the user's arguments for a component.
func (b builder) extraArgs(component string) arguments {
	var extra arguments
	for _, patch := range b.patches(component) {
		extra = append(extra, patch.ExtraArgs...)
	}
	return extra
}
