// Package stage compiles and evaluates kwok's Stages: which stage matches an object, when it
// runs, and which requests it makes. It does not send the requests.
package stage

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
)

// The kinds that have typed CEL, strategic patches and address functions.
var (
	PodKind  = corev1.SchemeGroupVersion.WithKind("Pod")
	NodeKind = corev1.SchemeGroupVersion.WithKind("Node")
)

// Options say what a stage may do.
type Options struct {
	// Host lets templates read the environment and resolve host names. It is only for stages from configuration files.
	Host bool
}

// Stage is a compiled Stage. It may be used from many goroutines.
type Stage struct {
	Name string
	Kind schema.GroupVersionKind
	// Immediate asks that the patched object is matched again without waiting for the watch.
	Immediate bool

	selector []requirement
	weight   weight
	delay    delay
	steps    []step
}

// KindOf returns the kind that a stage is for, even if it does not compile.
func KindOf(source *v1alpha1.Stage) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(cmp.Or(source.Spec.ResourceRef.APIGroup, "v1"), source.Spec.ResourceRef.Kind)
}

// Compile returns the stage, or all its problems joined by errors.Join. Each begins with the path of its field.
func Compile(source *v1alpha1.Stage, options Options) (*Stage, error) {
	c := &compiler{options: options, kind: KindOf(source)}
	c.env = sync.OnceValues(c.newEnv)
	c.checkResourceRef(source.Spec.ResourceRef)
	compiled := &Stage{
		Name:      source.Name,
		Kind:      c.kind,
		Immediate: source.Spec.ImmediateNextStage,
		selector:  c.selector(source.Spec.Selector),
		weight:    c.weight(source.Spec),
		delay:     c.delay(source.Spec.Delay),
		steps:     c.steps(source.Spec),
	}
	if len(c.problems) > 0 {
		return nil, errors.Join(c.problems...)
	}
	return compiled, nil
}

type compiler struct {
	options  Options
	kind     schema.GroupVersionKind
	env      func() (*expression.Env, error)
	problems []error
}

// check records err, if it is not nil, as a problem of the field.
func (c *compiler) check(field string, err error) {
	if err != nil {
		c.problems = append(c.problems, fmt.Errorf("%s: %w", field, err))
	}
}

func (c *compiler) checkResourceRef(ref v1alpha1.ResourceRef) {
	if ref.Kind == "" {
		c.check("spec.resourceRef.kind", errors.New("it is missing; name a kind, such as Pod"))
	} else if c.kind.GroupVersion() == corev1.SchemeGroupVersion && !scheme.Scheme.Recognizes(c.kind) {
		// No CRD can add it later.
		c.check("spec.resourceRef.kind", fmt.Errorf("v1 has no kind %q; check its spelling and case, or set apiGroup, such as apps/v1", ref.Kind))
	}
	// The core group has one version, so any other text without a slash is a group alone.
	if c.kind.Version == "" || c.kind.Group == "" && c.kind.Version != "v1" {
		c.check("spec.resourceRef.apiGroup", fmt.Errorf("%q is not a whole apiVersion; write one such as v1 or apps/v1", ref.APIGroup))
	}
}

func (c *compiler) newEnv() (*expression.Env, error) {
	self := cel.DynType
	switch c.kind {
	case PodKind:
		self = expression.PodType
	case NodeKind:
		self = expression.NodeType
	}
	return expression.NewEnv(time.Now, cel.Variable("self", self))
}

func (c *compiler) cel(field, source string, results ...*cel.Type) *expression.CEL {
	var program *expression.CEL
	env, err := c.env()
	if err == nil {
		program, err = env.Compile(source)
	}
	if err == nil {
		err = program.Gives(results...)
	}
	c.check(field, err)
	return program
}

func (c *compiler) jq(field, source string) *expression.JQ {
	program, err := expression.CompileJQ(source)
	c.check(field, err)
	return program
}
