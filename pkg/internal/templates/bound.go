package templates

import (
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/budget"
)

// bounded wraps a function so that it refuses to build a vast value.
// The wrapper keeps the signature, and so has to panic, which text/template turns into an error.
func bounded(name string, function any) any {
	original := reflect.ValueOf(function)
	call := original.Call
	if original.Type().IsVariadic() {
		call = original.CallSlice
	}
	return reflect.MakeFunc(original.Type(), func(arguments []reflect.Value) []reflect.Value {
		if requestedItems(name, arguments) > maxBytes {
			panic(fmt.Errorf("it asks for more than the limit of %d items or characters", maxBytes))
		}
		results := call(arguments)
		if err := budget.CheckSize(results[0].Interface()); err != nil {
			panic(err)
		}
		return results
	}).Interface()
}

// requestedItems estimates the size for the functions whose result can be far larger than their arguments.
func requestedItems(name string, arguments []reflect.Value) float64 {
	number := func(i int) float64 { return float64(arguments[i].Int()) }
	switch name {
	case "until", "randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes":
		return math.Abs(number(0))
	case "indent", "nindent":
		return number(0) * float64(strings.Count(arguments[1].String(), "\n")+1)
	case "replace":
		return float64(strings.Count(arguments[2].String(), arguments[0].String())) * float64(arguments[1].Len())
	case "repeat":
		return number(0) * float64(arguments[1].Len())
	case "untilStep":
		return span(number(0), number(1), number(2))
	case "seq":
		switch n := arguments[0].Interface().([]int); len(n) {
		case 1:
			return span(1, float64(n[0]), 1)
		case 2:
			return span(float64(n[0]), float64(n[1]), 1)
		case 3:
			return span(float64(n[0]), float64(n[2]), float64(n[1]))
		}
	}
	return 0
}

func span(from, to, step float64) float64 {
	// Near the end of int, Sprig's counter wraps around and never stops.
	if max(math.Abs(from), math.Abs(to), math.Abs(step)) >= 1<<53 {
		return math.Inf(1)
	}
	return math.Abs(to-from) / max(math.Abs(step), 1)
}
