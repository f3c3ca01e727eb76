package templates

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
)

// bounded wraps a function so that it cannot build too large a value. The wrapper keeps the signature,
// so it reports that by a panic, which text/template turns into an error.
func bounded(name string, function any) any {
	original := reflect.ValueOf(function)
	call := original.Call
	if original.Type().IsVariadic() {
		call = original.CallSlice
	}
	return reflect.MakeFunc(original.Type(), func(arguments []reflect.Value) []reflect.Value {
		if err := checkArguments(name, arguments); err != nil {
			panic(err)
		}
		results := call(arguments)
		if err := budget.CheckSize(results[0].Interface()); err != nil {
			panic(err)
		}
		return results
	}).Interface()
}

// checkArguments comes before the call, as nothing can stop a function once it runs.
func checkArguments(name string, arguments []reflect.Value) error {
	if requestedItems(name, arguments) > maxBytes {
		return fmt.Errorf("it asks for more than the limit of %d items or characters", maxBytes)
	}
	for _, argument := range arguments {
		// The arguments of a variadic function are one list, which may hold one large value many times.
		if err := budget.CheckSize(argument.Interface()); err != nil {
			return err
		}
	}
	text := func(i int) string { return arguments[i].String() }
	switch strings.ToLower(strings.TrimPrefix(name, "must")) {
	case "split":
		// It makes a map, with a key for each piece.
		return budget.CheckBytes(float64(strings.Count(text(1), text(0))) * 4 * budget.ItemBytes)
	case "splitn":
		return budget.CheckBytes(float64(strings.Count(text(2), text(0))) * 4 * budget.ItemBytes)
	case "splitlist":
		return budget.CheckPieces(text(1), text(0))
	case "fromjson":
		return budget.CheckJSON(text(0))
	case "urlparse", "semver", "semvercompare":
		return budget.CheckBytes(float64(len(text(0))) * 16 * budget.ItemBytes)
	case "tojson", "torawjson", "quote", "html", "js", "urlquery":
		return budget.CheckEncoded(arguments[0].Interface(), 0)
	case "toprettyjson":
		return budget.CheckEncoded(arguments[0].Interface(), 2)
	case "yaml":
		if budget.HasItems(arguments[0].Interface(), maxYAMLItems) {
			return errYAMLItems
		}
		return budget.CheckEncoded(arguments[0].Interface(), 2)
	case "regexmatch", "regexfind":
		return budget.CheckPattern(text(0))
	case "regexfindall", "regexsplit":
		return budget.CheckMatches(text(0), text(1), 0)
	case "regexreplaceallliteral":
		return budget.CheckMatches(text(0), text(1), len(text(2)))
	case "regexreplaceall":
		// Over all matches, each reference to a group can repeat the text once.
		if err := budget.CheckBytes(float64(strings.Count(text(2), "$")) * float64(len(text(1)))); err != nil {
			return err
		}
		return budget.CheckMatches(text(0), text(1), len(text(2)))
	case "printf":
		values := arguments[1].Interface().([]any)
		return cmp.Or(budget.CheckBytes(formattedSize(text(0), values)), budget.CheckEncoded(values, 0))
	}
	return nil
}

// verb matches what stands between a % and its letter: flags, width, precision and the index of an argument.
var verb = regexp.MustCompile(`%[-+# .*\[\]0-9]+`)

// formattedSize estimates what widths and indexes add to the result of printf.
func formattedSize(format string, values []any) float64 {
	// fmt takes no larger number from an argument.
	const maxWidth = 1e6
	var size, all float64
	for size <= budget.ValueBytes {
		place := verb.FindStringIndex(format)
		if place == nil {
			break
		}
		if all == 0 {
			all = budget.Size(values)
		}
		options, width := format[place[0]:place[1]], 0.0
		format = format[place[1]:]
		for digits := range strings.FieldsFuncSeq(options, func(r rune) bool { return r < '0' || r > '9' }) {
			number, _ := strconv.ParseFloat(digits, 64)
			width += number
		}
		if strings.Contains(options, "*") {
			width += maxWidth
		}
		if strings.Contains(options, "[") {
			size += all
		}
		size += width * largestItemCount(values)
	}
	return size
}

// largestItemCount estimates the items of the largest list or map among the values, as a width applies to each.
func largestItemCount(values []any) float64 {
	largest := 1.0
	for _, value := range values {
		if _, isText := value.(string); !isText {
			largest = max(largest, budget.Size(value)/budget.ItemBytes)
		}
	}
	return largest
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
	case "join":
		if list := arguments[1].Elem(); list.Kind() == reflect.Slice {
			return float64(list.Len()-1) * float64(arguments[0].Len())
		}
	case "wrapWith":
		// A line may end early, at a space.
		return 2 * float64(arguments[2].Len()) / max(number(0), 1) * float64(arguments[1].Len())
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
