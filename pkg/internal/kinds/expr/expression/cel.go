package expression

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxCELCost is the API server's limit for one validation rule.
const maxCELCost = 1_000_000

// The types for declaring variables and functions. The Value method of their
// values gives a *corev1.Pod, a *corev1.Node and a *corev1.Container.
var (
	PodType       = celType(reflect.TypeFor[corev1.Pod]())
	NodeType      = celType(reflect.TypeFor[corev1.Node]())
	ContainerType = celType(reflect.TypeFor[corev1.Container]())
)

// Env compiles CEL programs.
type Env struct{ env *cel.Env }

// NewEnv has standard CEL, the functions common to kwok's kinds, and what the
// options add, such as cel.Variable("pod", PodType) and cel.Function. now gives the cluster's time.
func NewEnv(now func() time.Time, options ...cel.EnvOption) (*Env, error) {
	objects, err := newObjectTypes(reflect.TypeFor[corev1.Pod](), reflect.TypeFor[corev1.Node]())
	if err != nil {
		return nil, err
	}
	base := []cel.EnvOption{cel.CustomTypeProvider(objects), cel.CustomTypeAdapter(objects), cel.CrossTypeNumericComparisons(true)}
	env, err := cel.NewEnv(slices.Concat(base, commonFunctions(now), quantityFunctions(), options)...)
	if err != nil {
		return nil, err
	}
	return &Env{env}, nil
}

// CEL is a compiled CEL program.
type CEL struct {
	program cel.Program
	output  *cel.Type
}

// Compile checks a program's syntax, fields and types. Its error is one line.
func (e *Env) Compile(source string) (*CEL, error) {
	if err := checkSource(source); err != nil {
		return nil, err
	}
	ast, issues := e.env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		message := strings.TrimSuffix(first.Message, " (in container '')")
		return nil, fmt.Errorf("CEL: %d:%d: %s", first.Location.Line(), first.Location.Column()+1, message)
	}
	program, err := e.env.Program(ast, cel.CustomDecoratorV2(boundMatches), cel.CostTracking(concatenationCost{}), cel.CostLimit(maxCELCost))
	if err != nil {
		return nil, fmt.Errorf("CEL: %w", err)
	}
	return &CEL{program, ast.OutputType()}, nil
}

// Gives returns an error if the result is sure to have none of the wanted types.
func (c *CEL) Gives(wanted ...*cel.Type) error {
	if c.output.Kind() == types.DynKind || slices.ContainsFunc(wanted, c.output.IsExactType) {
		return nil
	}
	names := make([]string, len(wanted))
	for i, t := range wanted {
		names[i] = cel.FormatCELType(t)
	}
	return fmt.Errorf("CEL: the result is %s; it must be %s", cel.FormatCELType(c.output), strings.Join(names, " or "))
}

// Eval runs the program. A variable holds a pointer to a pod, node or container, or what JSON returns.
func (c *CEL) Eval(variables map[string]any) (ref.Val, error) {
	result, _, err := c.program.Eval(variables)
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Number reads an int, uint, double, bool (1 or 0), Quantity or duration (in nanoseconds).
func Number(value ref.Val) (float64, error) {
	switch value := value.(type) {
	case types.Int:
		return float64(value), nil
	case types.Uint:
		return float64(value), nil
	case types.Double:
		return float64(value), nil
	case types.Duration:
		return float64(value.Duration), nil
	case quantity:
		return value.amount.AsApproximateFloat64(), nil
	case types.Bool:
		if value {
			return 1, nil
		}
		return 0, nil
	}
	return 0, fmt.Errorf("the result is %s; it must be a number", value.Type().TypeName())
}

func commonFunctions(now func() time.Time) []cel.EnvOption {
	unixSecond := func(t ref.Val) ref.Val {
		at := t.(types.Timestamp)
		return types.Double(float64(at.Unix()) + float64(at.Nanosecond())/1e9)
	}
	sinceSecond := func(object ref.Val) ref.Val {
		return types.Double(now().Sub(object.Value().(metav1.Object).GetCreationTimestamp().Time).Seconds())
	}
	return []cel.EnvOption{
		cel.Function("Now", cel.Overload("Now", nil, cel.TimestampType,
			cel.FunctionBinding(func(...ref.Val) ref.Val { return types.Timestamp{Time: now()} }))),
		cel.Function("Rand", cel.Overload("Rand", nil, cel.DoubleType,
			cel.FunctionBinding(func(...ref.Val) ref.Val { return types.Double(rand.Float64()) }))),
		functionAndMethod("UnixSecond", cel.TimestampType, cel.DoubleType, unixSecond),
		functionAndMethod("SinceSecond", PodType, cel.DoubleType, sinceSecond),
		functionAndMethod("SinceSecond", NodeType, cel.DoubleType, sinceSecond),
	}
}

// functionAndMethod declares both name(x) and x.name().
func functionAndMethod(name string, argument, result *cel.Type, call func(ref.Val) ref.Val) cel.EnvOption {
	id := name + "_" + argument.TypeName()
	return cel.Function(name,
		cel.Overload(id, []*cel.Type{argument}, result, cel.UnaryBinding(call)),
		cel.MemberOverload(id+"_method", []*cel.Type{argument}, result, cel.UnaryBinding(call)))
}
