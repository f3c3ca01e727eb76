package expression

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
)

// boundMatches checks a regular expression before it is compiled. CEL counts the cost only afterwards.
func boundMatches(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall || call.Function() != overloads.Matches {
		return step, nil
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(operands ...ref.Val) ref.Val {
		text, isText := operands[0].(types.String)
		if !isText {
			return types.MaybeNoSuchOverloadErr(operands[0])
		}
		pattern, _ := operands[1].(types.String)
		if err := budget.CheckPattern(string(pattern)); err != nil {
			return types.WrapErr(err)
		}
		return text.Match(operands[1])
	}), nil
}

// concatenationCost charges for what + builds. CEL itself charges 1 for lists, and for strings whose
// type it learns only at run time, so that a program could double a value until memory runs out.
type concatenationCost struct{}

// CallCost is nil where CEL's own cost applies.
func (concatenationCost) CallCost(function, _ string, operands []ref.Val, result ref.Val) *uint64 {
	if function != operators.Add {
		return nil
	}
	// This is CEL's rate for a string.
	const bytesPerUnit = 10
	switch result := result.(type) {
	case types.String:
		return new(uint64(1 + len(result)/bytesPerUnit))
	case types.Bytes:
		return new(uint64(1 + len(result)/bytesPerUnit))
	case traits.Lister:
		// The macros map and filter append to their result in place.
		if _, appends := operands[0].(traits.MutableLister); !appends {
			size, _ := result.Size().(types.Int)
			return new(uint64(1 + size))
		}
	}
	return nil
}
