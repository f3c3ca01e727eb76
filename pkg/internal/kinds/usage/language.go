// Package usage computes containers' resource usage from kwok's ResourceUsage and
// ClusterResourceUsage, and has the CEL environment that those share with Metric.
package usage

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
)

// Dimension is what an expression is about. Each has the variables of those before it.
type Dimension int

// The dimensions.
const (
	OfNode Dimension = iota
	OfPod
	OfContainer
)

const (
	// readingVariable passes the Reading to the functions below. It is not a valid identifier, so no expression can use it.
	readingVariable   = "@reading"
	maxCachedPrograms = 4096
)

// Language compiles expressions, and caches the latest ones.
type Language struct {
	envs     [OfContainer + 1]func() (*expression.Env, error)
	programs *lru.Cache
}

// NewLanguage costs nothing until there is something to compile. now gives the cluster's time.
func NewLanguage(now func() time.Time) *Language {
	l := &Language{programs: lru.New(maxCachedPrograms)}
	for dimension := range l.envs {
		l.envs[dimension] = sync.OnceValues(func() (*expression.Env, error) {
			variables := []cel.EnvOption{
				cel.Variable("node", expression.NodeType), cel.Variable("pod", expression.PodType), cel.Variable("container", expression.ContainerType),
			}
			return expression.NewEnv(now, slices.Concat(variables[:dimension+1], functions())...)
		})
	}
	return l
}

// Number compiles an expression that gives a number.
func (l *Language) Number(of Dimension, source string) (*expression.CEL, error) {
	return l.compile(of, source, cel.DoubleType, cel.IntType, cel.UintType, cel.BoolType, expression.QuantityType, cel.DurationType)
}

// Text compiles an expression that gives a string.
func (l *Language) Text(of Dimension, source string) (*expression.CEL, error) {
	return l.compile(of, source, cel.StringType)
}

func (l *Language) compile(of Dimension, source string, wanted ...*cel.Type) (*expression.CEL, error) {
	key := struct {
		Dimension
		string
	}{of, source}
	compile, known := l.programs.Get(key)
	if !known {
		compile = sync.OnceValues(func() (*expression.CEL, error) {
			env, err := l.envs[of]()
			if err != nil {
				return nil, err
			}
			return env.Compile(source)
		})
		l.programs.Add(key, compile)
	}
	program, err := compile.(func() (*expression.CEL, error))()
	if err != nil {
		return nil, err
	}
	return program, program.Gives(wanted...)
}

func functions() []cel.EnvOption {
	pod, node, text := expression.PodType, expression.NodeType, cel.StringType
	options := []cel.EnvOption{cel.Variable(readingVariable, readingType())}
	for name, measure := range map[string]func(*Reading, Subject, string) (float64, error){
		"Usage": (*Reading).current, "CumulativeUsage": (*Reading).cumulative,
	} {
		call := func(r *Reading, args []ref.Val) (ref.Val, error) {
			var subject Subject
			subject.Node, _ = args[0].Value().(*corev1.Node)
			subject.Pod, _ = args[0].Value().(*corev1.Pod)
			if len(args) > 2 {
				if subject.Container = findContainer(subject.Pod, string(args[2].(types.String))); subject.Container == nil {
					return types.Double(0), nil
				}
			}
			amount, err := measure(r, subject, string(args[1].(types.String)))
			return types.Double(amount), err
		}
		options = append(options, withReading(name),
			overload(name, cel.DoubleType, call, node, text), overload(name, cel.DoubleType, call, pod, text), overload(name, cel.DoubleType, call, pod, text, text))
	}
	for _, name := range []string{"StartedContainersTotal", "startedContainersTotal"} {
		options = append(options, withReading(name),
			overload(name, cel.DoubleType, func(r *Reading, args []ref.Val) (ref.Val, error) {
				return types.Double(r.started(args[0].Value().(*corev1.Node).Name)), nil
			}, node),
			overload(name, cel.IntType, func(r *Reading, args []ref.Val) (ref.Val, error) {
				return types.Int(r.started(string(args[0].(types.String)))), nil
			}, text))
	}
	return options
}

// withReading rewrites both x.name(y) and name(x, y) to name(@reading, x, y), as CEL gives a function no other context.
func withReading(name string) cel.EnvOption {
	expand := func(build cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		all := []ast.Expr{build.NewIdent(readingVariable)}
		if target != nil {
			all = append(all, target)
		}
		return build.NewCall(name, append(all, args...)...), nil
	}
	return cel.Macros(cel.ReceiverVarArgMacro(name, expand), cel.GlobalVarArgMacro(name, expand))
}

func overload(name string, result *cel.Type, call func(*Reading, []ref.Val) (ref.Val, error), arguments ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.Overload(fmt.Sprint(name, arguments), append([]*cel.Type{readingType()}, arguments...), result,
		cel.FunctionBinding(func(args ...ref.Val) ref.Val {
			value, err := call(args[0].(readingValue).reading, args[1:])
			if err != nil {
				return types.WrapErr(err)
			}
			return value
		})))
}

func readingType() *cel.Type { return cel.OpaqueType("cluster") }

type readingValue struct{ reading *Reading }

func (v readingValue) Value() any                   { return v.reading }
func (readingValue) Type() ref.Type                 { return readingType() }
func (readingValue) Equal(ref.Val) ref.Val          { return types.False }
func (readingValue) ConvertToType(ref.Type) ref.Val { return types.NoSuchOverloadErr() }

func (readingValue) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("cannot convert the cluster to %s", to)
}
