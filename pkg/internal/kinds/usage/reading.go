package usage

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
)

const (
	// maxAmount is the limit that annotations and PodRules have too.
	maxAmount = 1 << 50
	// maxDepth keeps expressions from overflowing the stack, which would end the daemon.
	maxDepth = 100
)

// Reading is the usage at one moment, for one goroutine. Each amount is computed once, so
// that sums match their parts even if an expression is random.
type Reading struct {
	// Actual, if set, returns the cpu and memory of a container that really runs, and nil for any other. It wins over every object.
	Actual func(pod *corev1.Pod, container string) corev1.ResourceList

	ctx      context.Context
	meter    *Meter
	core     corev1client.CoreV1Interface
	fallback Fallback
	now      time.Time
	err      error
	// depth counts the usage expressions that are under way.
	depth int

	shared []*v1alpha1.ClusterResourceUsage
	// own is keyed by namespace and name.
	own        map[string]map[string]*v1alpha1.ResourceUsage
	nodes      map[string]*corev1.Node
	podsByNode map[string][]corev1.Pod
	// measured holds nil while an amount is being computed.
	measured map[measurement]*float64
}

// Subject is a node, a pod, or a pod with one of its containers.
type Subject struct {
	Node      *corev1.Node
	Pod       *corev1.Pod
	Container *corev1.Container
}

type measurement struct{ node, namespace, pod, container, resource string }

func (s Subject) measurement(resource string) measurement {
	if s.Pod == nil {
		return measurement{node: s.Node.Name, resource: resource}
	}
	m := measurement{node: s.Pod.Spec.NodeName, namespace: s.Pod.Namespace, pod: s.Pod.Name, resource: resource}
	if s.Container != nil {
		m.container = s.Container.Name
	}
	return m
}

// Eval runs a program of the Meter's Language.
func (r *Reading) Eval(program *expression.CEL, subject Subject) (ref.Val, error) {
	if err := r.Err(); err != nil {
		return nil, err
	}
	return program.Eval(map[string]any{
		readingVariable: readingValue{r}, "pod": subject.Pod, "container": subject.Container,
		"node": func() any { return r.Node(subject.measurement("").node) },
	})
}

// Number runs a program that gives a number.
func (r *Reading) Number(program *expression.CEL, subject Subject) (float64, error) {
	value, err := r.Eval(program, subject)
	if err != nil {
		return 0, err
	}
	return expression.Number(value)
}

// Container returns a container's cpu and memory, as the metrics API shows them.
func (r *Reading) Container(pod *corev1.Pod, name string) corev1.ResourceList {
	if used := r.actual(pod, name); used != nil {
		return used
	}
	subject := Subject{Pod: pod, Container: findContainer(pod, name)}
	if subject.Container == nil || r.entry(pod, name) == nil {
		return r.byDefault(pod, name)
	}
	amount := func(name corev1.ResourceName) float64 {
		amount, _ := r.current(subject, string(name)) // Only a call from within an expression can fail.
		return min(max(amount, 0), maxAmount)
	}
	cpu := resource.MustParse(strconv.FormatFloat(amount(corev1.ResourceCPU), 'f', 9, 64))
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewDecimalQuantity(*cpu.AsDec(), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(math.Round(amount(corev1.ResourceMemory))), resource.BinarySI),
	}
}

func (r *Reading) actual(pod *corev1.Pod, container string) corev1.ResourceList {
	if r.Actual == nil {
		return nil
	}
	return r.Actual(pod, container)
}

// current fails only for an amount that depends on itself.
func (r *Reading) current(subject Subject, resource string) (float64, error) {
	key := subject.measurement(resource)
	if known, begun := r.measured[key]; known != nil {
		return *known, nil
	} else if begun {
		return 0, fmt.Errorf("the usage of %s depends on itself", resource)
	}
	var amount float64
	if subject.Container != nil {
		r.measured[key] = nil
		amount = r.measure(subject, resource)
	}
	for _, part := range r.parts(subject) {
		share, err := r.current(part, resource)
		if err != nil {
			return 0, err
		}
		amount += share
	}
	r.measured[key] = &amount
	return amount, nil
}

// parts are a node's pods, or a pod's regular containers.
func (r *Reading) parts(whole Subject) []Subject {
	var parts []Subject
	if whole.Pod == nil {
		pods := r.Pods(whole.Node.Name)
		for index := range pods {
			parts = append(parts, Subject{Pod: &pods[index]})
		}
	} else if whole.Container == nil {
		for index := range whole.Pod.Spec.Containers {
			parts = append(parts, Subject{Pod: whole.Pod, Container: &whole.Pod.Spec.Containers[index]})
		}
	}
	return parts
}

// Subjects returns all of one dimension on a node.
func (r *Reading) Subjects(node *corev1.Node, of Dimension) []Subject {
	subjects := []Subject{{Node: node}}
	for range of {
		var parts []Subject
		for _, whole := range subjects {
			parts = append(parts, r.parts(whole)...)
		}
		subjects = parts
	}
	return subjects
}

// measure counts an expression that fails as 0.
func (r *Reading) measure(container Subject, resource string) float64 {
	if amount, isActual := r.actual(container.Pod, container.Container.Name)[corev1.ResourceName(resource)]; isActual {
		return amount.AsApproximateFloat64()
	}
	chosen := r.entry(container.Pod, container.Container.Name)
	if chosen == nil {
		amount := r.byDefault(container.Pod, container.Container.Name)[corev1.ResourceName(resource)]
		return amount.AsApproximateFloat64()
	}
	stated, found := chosen.amounts[resource]
	if !found {
		return 0
	}
	amount, err := r.evaluate(stated, container)
	if err == nil && (math.IsNaN(amount) || math.IsInf(amount, 0)) {
		err = fmt.Errorf("the result is %v", amount)
	}
	if err == nil {
		return amount
	}
	if r.Err() == nil {
		r.meter.Warn(chosen.owner+": "+resource, fmt.Errorf("pod %s/%s: %w", container.Pod.Namespace, container.Pod.Name, err))
	}
	return 0
}

func (r *Reading) evaluate(stated v1alpha1.Usage, container Subject) (float64, error) {
	if stated.Value != nil {
		amount, err := expression.ParseQuantity(string(*stated.Value))
		return amount.AsApproximateFloat64(), err
	}
	if r.depth == maxDepth {
		return 0, fmt.Errorf("a chain of expressions that ask for one another's usage is past the limit of %d", maxDepth)
	}
	r.depth++
	defer func() { r.depth-- }()
	program, err := r.meter.Language.Number(OfContainer, stated.Expression)
	if err != nil {
		return 0, err
	}
	return r.Number(program, container)
}

func (r *Reading) cumulative(subject Subject, resource string) (float64, error) {
	current, err := r.current(subject, resource)
	key := subject.measurement(resource)
	r.Pods(key.node) // This starts the pods' counters.
	if err = cmp.Or(err, r.Err()); err != nil {
		return 0, err
	}
	return r.meter.counters.add(key.node, subject.Pod, totalKey{key.container, resource}, current, r.now)
}

func (r *Reading) started(nodeName string) int {
	if r.Node(nodeName) == nil {
		return 0
	}
	r.Pods(nodeName) // It counts the new ones.
	return r.meter.counters.started(nodeName)
}
