package expression

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/api/resource"
)

// QuantityType is the type of Quantity("1Gi"). The Value method of its values gives a resource.Quantity.
var QuantityType = types.NewObjectType("Quantity",
	traits.AdderType, traits.SubtractorType, traits.NegatorType, traits.ComparerType, traits.MultiplierType, traits.DividerType)

const maxQuantityLength = 100

// Arithmetic on 1e999999999 would write out all of its digits.
var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9][0-9]{2}`)

func quantityFunctions() []cel.EnvOption {
	// The standard operators call the methods below, so these overloads need no bindings.
	overload := func(operator string, result *cel.Type, operands ...*cel.Type) cel.EnvOption {
		id := "Quantity" + operator + operands[len(operands)-1].TypeName()
		return cel.Function(operator, cel.Overload(id, operands, result))
	}
	options := []cel.EnvOption{
		functionAndMethod("Quantity", cel.StringType, QuantityType, func(text ref.Val) ref.Val { return parseQuantity(string(text.(types.String))) }),
		overload(operators.Negate, QuantityType, QuantityType),
		overload(operators.Add, QuantityType, QuantityType, QuantityType),
		overload(operators.Subtract, QuantityType, QuantityType, QuantityType),
	}
	for _, operator := range []string{operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals} {
		options = append(options, overload(operator, cel.BoolType, QuantityType, QuantityType))
	}
	for _, number := range []*cel.Type{cel.IntType, cel.UintType, cel.DoubleType} {
		options = append(options,
			overload(operators.Multiply, QuantityType, QuantityType, number),
			overload(operators.Divide, QuantityType, QuantityType, number))
	}
	return options
}

type quantity struct{ amount resource.Quantity }

// ParseQuantity refuses text on which resource.ParseQuantity, or arithmetic, would take long.
func ParseQuantity(text string) (resource.Quantity, error) {
	if len(text) <= maxQuantityLength && !hugeExponent.MatchString(text) {
		if amount, err := resource.ParseQuantity(text); err == nil {
			return amount, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%.100q is not a quantity such as 250m or 1Gi", text)
}

func parseQuantity(text string) ref.Val {
	amount, err := ParseQuantity(text)
	if err != nil {
		return types.WrapErr(err)
	}
	return quantity{amount}
}

func (q quantity) Type() ref.Type                               { return QuantityType }
func (q quantity) Value() any                                   { return q.amount }
func (q quantity) ConvertToType(to ref.Type) ref.Val            { return convertToType(q, to) }
func (q quantity) ConvertToNative(to reflect.Type) (any, error) { return convertToNative(q, to) }
func (q quantity) Equal(other ref.Val) ref.Val                  { return types.Bool(q.Compare(other) == types.IntZero) }

func (q quantity) Compare(other ref.Val) ref.Val {
	right, ok := other.(quantity)
	if !ok {
		return types.MaybeNoSuchOverloadErr(other)
	}
	return types.Int(q.amount.Cmp(right.amount))
}

func (q quantity) Negate() ref.Val {
	negated := q.amount.DeepCopy()
	negated.Neg()
	return quantity{negated}
}

func (q quantity) Add(other ref.Val) ref.Val      { return q.combine(other, (*resource.Quantity).Add) }
func (q quantity) Subtract(other ref.Val) ref.Val { return q.combine(other, (*resource.Quantity).Sub) }

func (q quantity) combine(other ref.Val, operate func(*resource.Quantity, resource.Quantity)) ref.Val {
	right, ok := other.(quantity)
	if !ok {
		return types.MaybeNoSuchOverloadErr(other)
	}
	result := q.amount.DeepCopy()
	operate(&result, right.amount)
	return quantity{result}
}

func (q quantity) Multiply(other ref.Val) ref.Val {
	return q.scale(other, func(amount, by float64) float64 { return amount * by })
}

func (q quantity) Divide(other ref.Val) ref.Val {
	return q.scale(other, func(amount, by float64) float64 { return amount / by })
}

// scale rounds to thousandths.
func (q quantity) scale(other ref.Val, operate func(amount, by float64) float64) ref.Val {
	by, err := Number(other)
	if err != nil {
		return types.MaybeNoSuchOverloadErr(other)
	}
	result := operate(q.amount.AsApproximateFloat64(), by)
	if math.IsNaN(result) || math.IsInf(result, 0) {
		return types.NewErr("the quantity is divided by zero or out of range")
	}
	return parseQuantity(strconv.FormatFloat(result, 'f', 3, 64))
}
