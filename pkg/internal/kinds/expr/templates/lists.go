package templates

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
)

// uniq and without replace Sprig's, which compare every pair of items and cannot be stopped.
func uniq(list any) ([]any, error) { return filterList(list, nil, true) }

func without(list any, omit ...any) ([]any, error) { return filterList(list, omit, false) }

// filterList looks up scalars in a map. Other items are compared one by one, within the time limit.
func filterList(list any, omit []any, unique bool) ([]any, error) {
	items := reflect.ValueOf(list)
	if kind := items.Kind(); kind != reflect.Slice && kind != reflect.Array {
		return nil, fmt.Errorf("it needs a list, and got %T", list)
	}
	scalars, others := map[any]bool{}, []any{}
	exclude := func(item any) {
		if isScalar(item) {
			scalars[item] = true
		} else {
			others = append(others, item)
		}
	}
	for _, item := range omit {
		exclude(item)
	}
	var limit budget.Budget
	kept := []any{}
	for i := range items.Len() {
		item := items.Index(i).Interface()
		if isScalar(item) {
			if scalars[item] {
				continue
			}
		} else if err := limit.LargeStep(); err != nil {
			return nil, err
		} else if slices.ContainsFunc(others, func(other any) bool { return reflect.DeepEqual(item, other) }) {
			continue
		}
		kept = append(kept, item)
		if unique {
			exclude(item)
		}
	}
	return kept, nil
}

func isScalar(item any) bool {
	switch item.(type) {
	case nil, bool, int, int64, float64, string:
		return true
	}
	return false
}
