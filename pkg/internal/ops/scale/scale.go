// Package scale grows and shrinks a labelled group of generated objects.
package scale

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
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
	// Resource is the name of one of Definitions, or else "node" or "pod".
	Resource string
	// Definitions are the user's KwokctlResources. If a name is repeated, the last one wins.
	Definitions []config.Resource
	// Name is the group's name; empty means Resource.
	Name string
	// Namespace is for namespaced kinds only. Empty means the template's, or else "default".
	Namespace string
	// Replicas is the wanted total.
	Replicas uint64
	// GrowOnly refuses a group that is larger than Replicas.
	GrowOnly bool
	// SerialLength is the minimum number of digits after the name; 0 means no suffix.
	SerialLength int
	// Params are jq programs, applied in order to the resource's parameters.
	Params []string
}

// Resource is a kind of object that can be scaled.
type Resource struct {
	// defaults are the parameters, as JSON, before any --param.
	defaults string
	// bind checks the final parameters and returns the function that renders with them.
	bind func(params []byte) (renderFunc, error)
	// collection is nil for a KwokctlResource. Only the cluster can then tell whether the kind is namespaced.
	collection func(client kubernetes.Interface, namespace string) collection
	namespaced bool
}

// renderFunc makes an object. Its name, namespace and group label are set afterwards.
type renderFunc func(identity) (object, error)

// identity is what differs between the objects of a group.
type identity struct {
	name, namespace string
	index           int
}

type object interface {
	metav1.Object
	runtime.Object
}

func (r Request) find() (Resource, error) {
	known := sets.New("node", "pod")
	for _, definition := range slices.Backward(r.Definitions) {
		if definition.Name == r.Resource {
			return customResource(definition)
		}
		known.Insert(definition.Name)
	}
	switch r.Resource {
	case "node":
		return nodeResource(), nil
	case "pod":
		return podResource(), nil
	default:
		return Resource{}, fmt.Errorf("unknown resource %q: use %s, or give --config with a KwokctlResource of that name",
			r.Resource, strings.Join(sets.List(known), " or "))
	}
}

// Job is a checked Request.
type Job struct {
	group
	kind      schema.GroupVersionKind
	namespace string
	// namespaceGiven is true if the namespace comes from the request, and not from the template.
	namespaceGiven bool
	growOnly       bool
	resource       Resource
	render         renderFunc
}

// Prepare checks all that can be checked without a cluster.
func Prepare(ctx context.Context, request Request) (*Job, error) {
	resource, err := request.find()
	if err != nil {
		return nil, err
	}
	request.Name = cmp.Or(request.Name, request.Resource)
	if err := request.validate(); err != nil {
		return nil, err
	}
	params, err := applyParams(ctx, resource.defaults, request.Params, paramTimeout)
	if err != nil {
		return nil, err
	}
	render, err := resource.bind(params)
	if err != nil {
		return nil, fmt.Errorf("--param for %s: %w", request.Resource, err)
	}
	j := &Job{
		group:          group{name: request.Name, replicas: int(request.Replicas), serialLength: request.SerialLength},
		namespaceGiven: request.Namespace != "",
		growOnly:       request.GrowOnly,
		resource:       resource,
		render:         render,
	}
	probe, err := render(identity{name: j.nameAt(0), namespace: request.Namespace})
	if err != nil {
		return nil, err
	}
	j.kind = probe.GetObjectKind().GroupVersionKind()
	j.namespace = cmp.Or(request.Namespace, probe.GetNamespace())
	if resource.collection != nil {
		if err := j.setScope(resource.namespaced); err != nil {
			return nil, err
		}
	}
	// The last object has the longest name and the highest addresses.
	last, err := j.object(max(0, j.replicas-1))
	if err != nil {
		return nil, err
	}
	problems := apivalidation.ValidateObjectMetaAccessor(last, j.namespace != "", apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	if len(problems) > 0 {
		return nil, fmt.Errorf("%s %s would be invalid: %w; change the name, --serial-length or --param", j.Noun(), last.GetName(), problems.ToAggregate())
	}
	return j, nil
}

// setScope sets the namespace, once it is known whether the kind is namespaced.
func (j *Job) setScope(namespaced bool) error {
	switch {
	case namespaced:
		j.namespace = cmp.Or(j.namespace, metav1.NamespaceDefault)
	case j.namespaceGiven:
		return fmt.Errorf("%ss have no namespace: leave out --namespace", j.Noun())
	default:
		j.namespace = ""
	}
	return nil
}

func (r Request) validate() error {
	if problems := append(validation.IsDNS1123Subdomain(r.Name), validation.IsValidLabelValue(r.Name)...); len(problems) > 0 {
		return fmt.Errorf("invalid group name %q: use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end", r.Name)
	}
	if problems := validation.IsDNS1123Label(r.Namespace); r.Namespace != "" && len(problems) > 0 {
		return fmt.Errorf("invalid --namespace %q: %s", r.Namespace, strings.Join(problems, "; "))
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
func (j *Job) Noun() string {
	if j.resource.collection == nil {
		return j.kind.Kind + " object" // Not every kind's plural ends in a plain s.
	}
	return strings.ToLower(j.kind.Kind)
}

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
	obj, err := j.render(identity{name: name, namespace: j.namespace, index: index})
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", j.Noun(), name, err)
	}
	if kind := obj.GetObjectKind().GroupVersionKind(); kind != j.kind {
		return nil, fmt.Errorf("%s would be a %s of %s, but the group's first is a %s of %s: make the template give one kind",
			name, kind.Kind, kind.GroupVersion(), j.kind.Kind, j.kind.GroupVersion())
	}
	obj.SetName(name)
	obj.SetNamespace(j.namespace)
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{GroupLabel: j.name}))
	return obj, nil
}
