package expression

import (
	"fmt"
	"reflect"

	"github.com/itchyny/gojq"

	"github.com/kwokctl/kwokctl/pkg/internal/budget"
)

// sizeCheck is the name of a function that no program can spell, and so cannot redefine.
const sizeCheck = "size check"

func checkSize(value any, _ []any) any {
	if err := budget.CheckSize(value); err != nil {
		return fmt.Errorf("%w: %w", ErrLimit, err)
	}
	return value
}

// addSizeChecks pipes each part of a syntax tree that builds a value through sizeCheck.
func addSizeChecks(node reflect.Value) {
	switch node.Kind() {
	case reflect.Slice:
		for i := range node.Len() {
			addSizeChecks(node.Index(i))
		}
	case reflect.Struct:
		for i := range node.NumField() {
			addSizeChecks(node.Field(i))
		}
	case reflect.Pointer:
		addSizeChecks(node.Elem())
		if query, ok := node.Interface().(*gojq.Query); ok && query != nil && builds(query) {
			part := *query
			check := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: sizeCheck}}}
			*query = gojq.Query{Imports: part.Imports, Left: &part, Op: gojq.OpPipe, Right: check}
		}
	}
}

func builds(query *gojq.Query) bool {
	switch query.Op {
	case gojq.OpAdd, gojq.OpMul, gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateMul, gojq.OpUpdateAlt:
		return true
	}
	term := query.Term
	return term != nil && (term.Array != nil || term.Object != nil || term.Func != nil && term.Func.Name == "setpath")
}
