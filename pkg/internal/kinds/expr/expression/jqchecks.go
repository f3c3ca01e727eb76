package expression

import (
	"fmt"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
)

const (
	// These names contain a space, so no program can redefine them. The guards are
	// safe too, as they are defined before the program.
	sizeCheck     = "_size check"
	encodingCheck = "_encoding check"
	// maxTimeFieldWidth is the most that strftime pads one field to.
	maxTimeFieldWidth = 1024
)

// checkFunctions return their input, or fail if the builtin that gets their arguments next would build too large a
// value. They accept values of the wrong type, so that the builtin reports its own error.
func checkFunctions() []gojq.CompilerOption {
	function := func(name string, arity int, check func(input any, arguments []any) error) gojq.CompilerOption {
		return gojq.WithFunction(name, arity, arity, func(input any, arguments []any) any {
			if err := check(input, arguments); err != nil {
				return fmt.Errorf("%w: %w", ErrLimit, err)
			}
			return input
		})
	}
	checkSize := func(input any, _ []any) error { return budget.CheckSize(input) }
	checkEncoding := func(input any, _ []any) error { return budget.CheckEncoded(input, 0) }
	return []gojq.CompilerOption{
		function(encodingCheck, 0, checkEncoding),
		function("_check_encoding", 0, checkEncoding),
		function(sizeCheck, 0, checkSize),
		function("_check_size", 0, checkSize),
		function("_check_path", 1, checkPath),
		function("_check_join", 1, checkJoin),
		function("_check_transpose", 0, checkTranspose),
		function("_check_matches", 2, checkMatches),
		function("_check_product", 2, func(_ any, sides []any) error {
			return budget.CheckBytes(float64(len(textOf(sides[0])))*numberOf(sides[1]) + float64(len(textOf(sides[1])))*numberOf(sides[0]))
		}),
		function("_check_pieces", 2, func(_ any, sides []any) error { return budget.CheckPieces(textOf(sides[0]), textOf(sides[1])) }),
		function("_check_json", 0, func(input any, _ []any) error { return budget.CheckJSON(textOf(input)) }),
		function("_check_layout", 1, func(_ any, layout []any) error {
			return budget.CheckBytes(float64(strings.Count(textOf(layout[0]), "%")) * maxTimeFieldWidth)
		}),
	}
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

// numberOf is finite and not negative, so that a sum of its products is never NaN.
func numberOf(value any) float64 {
	if number, _ := gojq.ToFloat64(value); number > 0 {
		return min(number, 1<<53)
	}
	return 0
}

// checkPath counts the nulls that setting an index past the end of a list fills in.
func checkPath(_ any, arguments []any) error {
	path, _ := arguments[0].([]any)
	if len(path) > budget.ValueDepth {
		return budget.ErrSize
	}
	var items float64
	for _, key := range path {
		items += numberOf(key)
	}
	return budget.CheckBytes(items * budget.ItemBytes)
}

func checkJoin(input any, separator []any) error {
	list, _ := input.([]any)
	object, _ := input.(map[string]any)
	return budget.CheckBytes(budget.Size(input) + float64(max(len(list)+len(object)-1, 0))*float64(len(textOf(separator[0]))))
}

// checkTranspose counts the nulls that pad short rows.
func checkTranspose(input any, _ []any) error {
	rows, _ := input.([]any)
	longest := 0
	for _, row := range rows {
		items, _ := row.([]any)
		longest = max(longest, len(items))
	}
	return budget.CheckBytes(float64(len(rows)) * float64(longest) * budget.ItemBytes)
}

func checkMatches(input any, arguments []any) error {
	if pair, _ := arguments[0].([]any); len(pair) > 0 {
		arguments = []any{pair[0], pair[min(1, len(pair)-1)]}
	}
	pattern, flags := textOf(arguments[0]), textOf(arguments[1])
	if !strings.Contains(flags, "g") {
		return budget.CheckPattern(pattern)
	}
	// With these two flags of Go's it matches at least as often as under any of jq's.
	return budget.CheckMatches("(?is)"+pattern, textOf(input), 0)
}
