package readiness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

// Goal is a condition that the objects of a type must reach. There must be at least one such object.
type Goal struct {
	// Type is as kubectl takes it. Name is empty for all objects.
	Type, Name string
	Condition  string
	Status     metav1.ConditionStatus
}

// ParseGoal reads TYPE[/NAME]=CONDITION[=STATUS].
func ParseGoal(text string) (Goal, error) {
	const form = "give TYPE[/NAME]=CONDITION[=STATUS], as in certificate/web=Ready"
	parts := strings.Split(text, "=")
	object := strings.Split(parts[0], "/")
	switch {
	case parts[0] == "condition" || parts[0] == "jsonpath":
		return Goal{}, errors.New("that is the form of `kubectl wait`: " + form)
	case len(parts) < 2 || len(parts) > 3 || len(object) > 2 || slices.Contains(parts, "") || slices.Contains(object, ""):
		return Goal{}, errors.New(form)
	}
	goal := Goal{Type: object[0], Condition: parts[1], Status: metav1.ConditionTrue}
	if len(object) == 2 {
		goal.Name = object[1]
	}
	if len(parts) == 2 {
		return goal, nil
	}
	for _, goal.Status = range []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown} {
		if strings.EqualFold(parts[2], string(goal.Status)) {
			return goal, nil
		}
	}
	return Goal{}, fmt.Errorf("%q is not a condition's status: give True, False or Unknown", parts[2])
}

// String is in the form that ParseGoal reads.
func (g Goal) String() string {
	text := g.Type
	if g.Name != "" {
		text += "/" + g.Name
	}
	if text += "=" + g.Condition; g.Status != metav1.ConditionTrue {
		text += "=" + string(g.Status)
	}
	return text
}

// resolvedGoal is a goal with the resource that its type names.
type resolvedGoal struct {
	Goal
	resource resources.Resource
}

// goalObject is an object that a goal is about.
type goalObject struct {
	goal   *resolvedGoal
	object *unstructured.Unstructured
}

// goalSources resolves the scope's goals, and records them in o.
func (o *Objects) goalSources(ctx context.Context, client Client, served resources.Catalog) ([]source, error) {
	var sources []source
	for _, goal := range o.Scope.Goals {
		resource, err := findType(ctx, client, served, goal.Type)
		if err != nil {
			return nil, fmt.Errorf("--for %s: %w", goal, err)
		}
		if !resource.Supports("list", "watch") {
			return nil, fmt.Errorf("--for %s: %s cannot be watched: name a type that `kubectl api-resources --verbs list,watch` shows", goal, resource)
		}
		resolved := &resolvedGoal{goal, resource}
		o.goals = append(o.goals, resolved)
		s := source{resource: resource.String(), store: func(o *Objects, object runtime.Object) {
			o.goalObjects = append(o.goalObjects, goalObject{resolved, object.(*unstructured.Unstructured)})
		}}
		if goal.Name != "" {
			s.fields = fields.OneTermEqualSelector("metadata.name", goal.Name).String()
		}
		sources = append(sources, newSource(s, client.Dynamic.Resource(resource.GVR()).Namespace(resolved.namespace(o.Scope))))
	}
	return sources, nil
}

func (g *resolvedGoal) namespace(scope Scope) string {
	if !g.resource.Namespaced {
		return ""
	}
	return scope.Namespace
}

// findType also finds the type of a CRD that was created a moment ago, which discovery does not list yet.
func findType(ctx context.Context, client Client, served resources.Catalog, name string) (resources.Resource, error) {
	names := []string{name}
	found, err := resources.Named(served.Resources, names)
	if err == nil {
		return found[0], nil
	}
	if crd := crdOfType(ctx, client, name); crd != "" {
		if err := served.WaitForCRD(ctx, client.Typed.Discovery(), crd, time.Now(), requestTimeout); err != nil {
			return resources.Resource{}, fmt.Errorf("CustomResourceDefinition %s: %w", crd, err)
		}
		if found, err := resources.Named(served.Resources, names); err == nil {
			return found[0], nil
		}
	}
	var down []string
	for version := range served.Failed {
		down = append(down, version.String())
	}
	if slices.Sort(down); len(down) > 0 {
		return resources.Resource{}, fmt.Errorf("%w. It may be in an API that does not answer (%s): see `kubectl get apiservices`", err, strings.Join(down, ", "))
	}
	return resources.Resource{}, fmt.Errorf("%w. For a custom type, apply its CustomResourceDefinition first", err)
}

// crdOfType returns the name of the CRD that defines a type, or "" if there is none or CRDs cannot be read.
func crdOfType(ctx context.Context, client Client, name string) string {
	list, err := client.Dynamic.Resource(crdResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return ""
	}
	for _, stored := range list.Items {
		var crd apiextensionsv1.CustomResourceDefinition
		if runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd) != nil {
			continue
		}
		if _, err := resources.Named(resources.OfCRD(&crd), []string{name}); err == nil {
			return crd.Name
		}
	}
	return ""
}
