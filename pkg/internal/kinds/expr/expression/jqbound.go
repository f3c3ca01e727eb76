package expression

import (
	"reflect"
	"slices"

	"github.com/itchyny/gojq"
)

// compileBounded compiles a program so that none of its steps builds a value past the limits of package budget.
// gojq has no such limits, and cannot be interrupted within a step.
func compileBounded(source string) (*gojq.Code, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	rewriter := rewriter{called: map[string]bool{}}
	rewriter.walk(reflect.ValueOf(query))
	guards, err := gojq.Parse(guardsFor(rewriter.called) + ".")
	if err != nil {
		return nil, err
	}
	query.FuncDefs = slices.Concat(guards.FuncDefs, query.FuncDefs)
	return gojq.Compile(query, checkFunctions()...)
}

// rewriter puts checks into a syntax tree, and notes the functions that it calls.
type rewriter struct{ called map[string]bool }

func (r rewriter) walk(node reflect.Value) {
	switch node.Kind() {
	case reflect.Slice:
		for i := range node.Len() {
			r.walk(node.Index(i))
		}
	case reflect.Struct:
		for i := range node.NumField() {
			r.walk(node.Field(i))
		}
	case reflect.Pointer:
		if node.IsNil() {
			return
		}
		r.walk(node.Elem())
		switch node := node.Interface().(type) {
		case *gojq.Func:
			r.called[node.Name] = true
		case *gojq.Term:
			r.checkFormat(node)
		case *gojq.String:
			r.checkInterpolation(node)
		case *gojq.Query:
			r.checkQuery(node)
		}
	}
}

func (r rewriter) call(name string, arguments ...*gojq.Query) *gojq.Query {
	r.called[name] = true
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: arguments}}}
}

func (r rewriter) sizeChecked(query *gojq.Query) *gojq.Query {
	return &gojq.Query{Left: query, Op: gojq.OpPipe, Right: r.call(sizeCheck)}
}

// checkQuery checks the operands of an operator that can build far more than it is given, and the result of all that builds.
func (r rewriter) checkQuery(query *gojq.Query) {
	part := &gojq.Query{Term: query.Term, Left: query.Left, Op: query.Op, Right: query.Right}
	switch query.Op {
	case gojq.OpAdd:
	case gojq.OpMul:
		part = r.call("_multiply", part.Left, part.Right)
	case gojq.OpDiv:
		part = r.call("_divide", part.Left, part.Right)
	case gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		// gojq compiles *= and /= into calls of these.
		r.called["_multiply"], r.called["_divide"] = true, true
		part.Left = r.call("_checked_paths", part.Left)
	default:
		if term := query.Term; term == nil || term.Array == nil && term.Object == nil {
			return
		}
	}
	checked := r.sizeChecked(part)
	query.Term, query.Left, query.Op, query.Right = nil, checked.Left, checked.Op, checked.Right
}

// checkFormat turns @csv and the like into a string that interpolates its input, as gojq does.
func (r rewriter) checkFormat(term *gojq.Term) {
	if term.Type == gojq.TermTypeFormat {
		term.Str = &gojq.String{Format: term.Format, Queries: []*gojq.Query{{Term: &gojq.Term{Type: gojq.TermTypeIdentity}}}}
		term.Type, term.Format = gojq.TermTypeString, ""
		r.checkInterpolation(term.Str)
	}
}

// checkInterpolation checks each value before it is formatted, and the string each time that it has grown.
func (r rewriter) checkInterpolation(text *gojq.String) {
	if text.Queries == nil {
		return
	}
	grouped := func(query *gojq.Query) []*gojq.Query {
		return []*gojq.Query{{Term: &gojq.Term{Type: gojq.TermTypeQuery, Query: query}}}
	}
	var whole *gojq.Query
	for _, part := range text.Queries {
		if part.Term.Str == nil {
			formatted := &gojq.String{Format: text.Format, Queries: grouped(&gojq.Query{Left: part, Op: gojq.OpPipe, Right: r.call(encodingCheck)})}
			part = &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeString, Str: formatted}}
		}
		if whole != nil {
			part = &gojq.Query{Left: whole, Op: gojq.OpAdd, Right: part}
		}
		whole = r.sizeChecked(part)
	}
	*text = gojq.String{Queries: grouped(whole)}
}
