// Package scope finds the unknown fields that would make an object apply to more than its author meant,
// such as a misspelt selector. Ignoring any other unknown field does no such harm.
package scope

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

// isNarrowing reports whether a field of that name, in any of our kinds, limits what its object applies to.
func isNarrowing(name string) bool {
	names := []string{"selector", "resourceRef", "namespaces", "images", "failurePercent", "containers", "ports"}
	return slices.Contains(names, name) || strings.HasPrefix(name, "manage") || strings.HasPrefix(name, "disregard")
}

var (
	// narrowingWords are in the names that other APIs have for a selector.
	narrowingWords = regexp.MustCompile(`(?i)select|namespace|container|^(match|manage|disregard)`)
	// specWords say the same only directly in a spec.
	specWords = regexp.MustCompile(`(?i)label|image|^(pod|node)|^names?$`)
	listIndex = regexp.MustCompile(`\[\d+\]`)
	// synonyms are other words for a narrowing field. They count only where that field is allowed.
	synonyms = map[string]*regexp.Regexp{
		"failurePercent": regexp.MustCompile(`(?i:percent|probabilit|chance|fraction)|(^r|R)at(e|io)$`),
		"namespaces":     regexp.MustCompile(`^ns$`),
		"containers":     regexp.MustCompile(`^names?$`),
		"ports":          regexp.MustCompile(`(^p|P)orts?$`),
		"selector":       regexp.MustCompile(`^(app|deployment|workload|fleet|pool|zone|filter|target|where|when|only|except|include|exclude)s?$`),
	}
)

// Fields are those of one kind.
type Fields struct {
	// narrowing has the path of each narrowing field by its name, also for the match fields of a selector.
	narrowing map[string]string
	// others are the names of the fields outside those.
	others []string
}

// Of lists the fields of the struct that object points to.
func Of(object any) Fields {
	fields := Fields{narrowing: map[string]string{}}
	fields.add(reflect.TypeOf(object), "", false)
	return fields
}

func (f *Fields) add(t reflect.Type, prefix string, inside bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[metav1.ObjectMeta]() {
		return
	}
	for name, field := range yamldoc.Fields(reflect.New(t).Elem()) {
		narrows := isNarrowing(name) || strings.HasPrefix(name, "match")
		if narrows {
			f.narrowing[name] = prefix + name
		} else if !inside {
			f.others = append(f.others, name)
		}
		if prefix+name != "status" {
			f.add(field.Type(), prefix+name+".", inside || narrows)
		}
	}
}

// Has reports whether the kind has a narrowing field of that name.
func (f Fields) Has(name string) bool { return f.narrowing[name] != "" }

// Check returns an error for an unknown field that is inside a narrowing field, or seems to be meant as one.
func (f Fields) Check(field yamldoc.UnknownField) error {
	return unknownFieldError(f.suggest(field, true))
}

func unknownFieldError(suggest string) error {
	if suggest == "" {
		return nil
	}
	return fmt.Errorf("unknown field, which would change what this applies to if it were ignored; the nearest known one is %q", suggest)
}

// suggest returns the known field to suggest, or "" if ignoring the field is harmless.
// whole is false for a patch, where an absent field means nothing.
func (f Fields) suggest(field yamldoc.UnknownField, whole bool) string {
	parent := listIndex.ReplaceAllString(field.Parent, "")
	if len(f.narrowing) == 0 || parent == "status" || strings.HasPrefix(parent, "status.") {
		return ""
	}
	if path, misplaced := f.narrowing[field.Name]; misplaced {
		return path
	}
	sibling := yamldoc.Nearest(field.Name, field.Known)
	if slices.ContainsFunc(strings.Split(parent, "."), f.Has) {
		return sibling
	}
	name := f.similarNarrowingField(field, parent, sibling)
	if name == "" && whole && parent == "spec" {
		name = f.replacedSelector(field)
	}
	switch {
	case parent == "metadata" && sibling == "namespace" && isNear(field.Name, sibling):
		// For kinds such as Exec, the namespace and name select the pod.
		return sibling
	case slices.Contains(field.Known, name):
		return name
	}
	return f.narrowing[name]
}

// similarNarrowingField returns the narrowing field that an unknown one resembles, by its name or by what it holds.
func (f Fields) similarNarrowingField(field yamldoc.UnknownField, parent, sibling string) string {
	nearest := yamldoc.Nearest(field.Name, slices.Sorted(maps.Keys(f.narrowing)))
	meansOther := isNear(field.Name, sibling) && yamldoc.Distance(field.Name, sibling) < yamldoc.Distance(field.Name, nearest)
	couldNarrow := parent == "" || parent == "spec" || slices.ContainsFunc(field.Known, f.Has)
	soundsNarrowing := isNear(field.Name, nearest) || narrowingWords.MatchString(field.Name) || parent == "spec" && specWords.MatchString(field.Name)
	for _, known := range field.Known {
		if words := synonyms[known]; words != nil && words.MatchString(field.Name) && !isNear(field.Name, sibling) {
			return known
		}
	}
	if couldNarrow && soundsNarrowing && !meansOther {
		return nearest
	}
	for _, key := range field.NestedKeys() {
		// A pod's template has containers too, so only the top level is searched for those.
		if f.Has(key) && (parent == "" || key != "containers" && key != "ports") {
			return key
		}
	}
	return ""
}

// replacedSelector returns the selector that an unknown field of a spec seems to replace. Either the selector is
// null, as when its lines are not indented, or nothing narrows the spec and the field could hold a selector.
func (f Fields) replacedSelector(field yamldoc.UnknownField) string {
	if !slices.Contains(field.Known, "selector") || isNear(field.Name, yamldoc.Nearest(field.Name, f.others)) {
		return ""
	}
	written, set := field.Sibling("selector")
	narrowed := slices.ContainsFunc(field.Known, func(name string) bool {
		_, set := field.Sibling(name)
		return set && isNarrowing(name)
	})
	if written && !set || !narrowed && field.IsCollection() {
		return "selector"
	}
	return ""
}

// isNear reports whether a name is likely a typing mistake for a known one.
func isNear(name, known string) bool {
	return yamldoc.Distance(name, known) <= min(len(known)/2, max(2, len(known)/4))
}
