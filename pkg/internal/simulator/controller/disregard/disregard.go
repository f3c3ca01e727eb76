// Package disregard selects the objects that the simulator does not touch.
package disregard

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Selectors match an object by its labels or by its annotations. The zero value matches none.
type Selectors struct {
	labels, annotations labels.Selector
}

// Parse takes both in the syntax of a label selector. An empty one matches nothing.
func Parse(onLabels, onAnnotations string) (Selectors, error) {
	var problems []error
	parse := func(kind, text string) labels.Selector {
		selector, err := labels.Parse(text)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s selector %q of the objects to disregard is not of the form key=value: %w", kind, text, err))
		}
		if err != nil || selector.Empty() {
			return nil
		}
		return selector
	}
	selectors := Selectors{parse("label", onLabels), parse("annotation", onAnnotations)}
	return selectors, errors.Join(problems...)
}

// Match reports whether the object is to be left alone.
func (s Selectors) Match(object metav1.Object) bool {
	return matches(s.labels, object.GetLabels()) || matches(s.annotations, object.GetAnnotations())
}

// matches is false for an empty set even under a negative selector, as in kwok.
func matches(selector labels.Selector, set labels.Set) bool {
	return selector != nil && len(set) > 0 && selector.Matches(set)
}
