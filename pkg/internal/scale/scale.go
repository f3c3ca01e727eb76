// Package scale grows and shrinks a labelled group of generated objects.
package scale

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes"
)

const (
	// GroupLabel holds the name of the group that an object belongs to.
	GroupLabel = "kwok.x-k8s.io/kwokctl-scale"
	// MaxReplicas is the largest size of a group.
	MaxReplicas = 1_000_000

	maxSerialLength = 32
)

// Request is what the user asked for.
type Request struct {
	// Resource is "node" or "pod".
	Resource string
	// Name is the group's name; empty means Resource.
	Name string
	// Namespace is for pods only; empty means "default".
	Namespace string
	// Replicas is the wanted total.
	Replicas uint64
	// SerialLength is the least number of digits after the name; 0 means no suffix.
	SerialLength int
	// Params are jq programs, applied in order to the resource's parameters.
	Params []string
}

// Resource is a kind of object that can be scaled.
type Resource struct {
	// defaults are the parameters, as JSON, before any --param.
	defaults string
	// bind checks the final parameters and returns the function that renders with them.
	bind       func(params []byte) (renderFunc, error)
	namespaced bool
	collection func(client kubernetes.Interface, namespace string) collection
}

// renderFunc makes an object. Its name, namespace and group label are set afterwards.
type renderFunc func(name string, index int) (object, error)

type object interface {
	metav1.Object
	runtime.Object
}

func builtin(name string) (Resource, error) {
	switch name {
	case "node":
		return nodeResource(), nil
	case "pod":
		return podResource(), nil
	default:
		return Resource{}, fmt.Errorf("unknown resource %q: use node or pod", name)
	}
}

// Job is a checked Request.
type Job struct {
	group
	kind      string
	namespace string
	resource  Resource
	render    renderFunc
}

// Prepare checks all that can be checked without a cluster.
func Prepare(ctx context.Context, request Request) (*Job, error) {
	resource, err := builtin(request.Resource)
	if err != nil {
		return nil, err
	}
	request.Name = cmp.Or(request.Name, request.Resource)
	if resource.namespaced {
		request.Namespace = cmp.Or(request.Namespace, metav1.NamespaceDefault)
	}
	if err := request.validate(resource); err != nil {
		return nil, err
	}
	params, err := applyParams(ctx, resource.defaults, request.Params, paramTimeLimit)
	if err != nil {
		return nil, err
	}
	render, err := resource.bind(params)
	if err != nil {
		return nil, fmt.Errorf("--param for %s: %w", request.Resource, err)
	}
	j := &Job{
		group:     group{name: request.Name, replicas: int(request.Replicas), serialLength: request.SerialLength},
		kind:      request.Resource,
		namespace: request.Namespace,
		resource:  resource,
		render:    render,
	}
	// The last object has the longest name and the highest addresses.
	last, err := j.object(max(0, j.replicas-1))
	if err != nil {
		return nil, err
	}
	problems := apivalidation.ValidateObjectMetaAccessor(last, resource.namespaced, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	if len(problems) > 0 {
		return nil, fmt.Errorf("%s %s would be invalid: %w; change the name, --serial-length or --param", j.kind, last.GetName(), problems.ToAggregate())
	}
	return j, nil
}

func (r Request) validate(resource Resource) error {
	if problems := append(validation.IsDNS1123Subdomain(r.Name), validation.IsValidLabelValue(r.Name)...); len(problems) > 0 {
		return fmt.Errorf("invalid group name %q: use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end", r.Name)
	}
	if resource.namespaced {
		if problems := validation.IsDNS1123Label(r.Namespace); len(problems) > 0 {
			return fmt.Errorf("invalid --namespace %q: %s", r.Namespace, strings.Join(problems, "; "))
		}
	} else if r.Namespace != "" {
		return fmt.Errorf("a %s has no namespace: leave out --namespace", r.Resource)
	}
	switch {
	case r.Replicas > MaxReplicas:
		return fmt.Errorf("--replicas %d is past the limit of %d", r.Replicas, MaxReplicas)
	case r.SerialLength < 0 || r.SerialLength > maxSerialLength:
		return fmt.Errorf("--serial-length %d is not between 0 and %d", r.SerialLength, maxSerialLength)
	case r.SerialLength == 0 && r.Replicas > 1:
		return fmt.Errorf("--serial-length 0 gives all %d replicas one name: use 1 or more", r.Replicas)
	}
	return nil
}

// Name returns the group's name.
func (j *Job) Name() string { return j.name }

// Noun is what to call one of the group's objects.
func (j *Job) Noun() string { return j.kind }

// Example returns the group's first object as one line of JSON.
func (j *Job) Example() ([]byte, error) {
	first, err := j.object(0)
	if err != nil {
		return nil, err
	}
	return json.Marshal(first)
}

func (j *Job) object(index int) (object, error) {
	name := j.nameAt(index)
	obj, err := j.render(name, index)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", j.kind, name, err)
	}
	obj.SetName(name)
	obj.SetNamespace(j.namespace)
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{GroupLabel: j.name}))
	return obj, nil
}
