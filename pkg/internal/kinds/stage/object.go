package stage

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
)

// Object is one version of an object, converted once for all stages.
type Object struct {
	meta metav1.Object
	// typed is nil unless the object is a pod or a node.
	typed     runtime.Object
	json      map[string]any
	variables map[string]any
}

// NewObject takes a *corev1.Pod, a *corev1.Node or an *unstructured.Unstructured, and never changes it.
func NewObject(source runtime.Object) (*Object, error) {
	switch source := source.(type) {
	case *corev1.Pod:
		pod := *source
		pod.SetGroupVersionKind(PodKind)
		return newObject(&pod, &pod)
	case *corev1.Node:
		node := *source
		node.SetGroupVersionKind(NodeKind)
		return newObject(&node, &node)
	case *unstructured.Unstructured:
		var typed runtime.Object
		switch source.GroupVersionKind() {
		case PodKind:
			typed = &corev1.Pod{}
		case NodeKind:
			typed = &corev1.Node{}
		default:
			return newObject(source, nil)
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(source.Object, typed); err != nil {
			return nil, fmt.Errorf("it is not a valid %s: %w", source.GetKind(), err)
		}
		return NewObject(typed)
	}
	return nil, fmt.Errorf("stages cannot read a %T", source)
}

// NewPlainObject reads a pod or node as it is written, as NewObject reads other kinds. It is for samples that are not valid.
func NewPlainObject(source *unstructured.Unstructured) (*Object, error) {
	return newObject(source, nil)
}

type apiObject interface {
	metav1.Object
	runtime.Object
}

func newObject(source apiObject, typed runtime.Object) (*Object, error) {
	content, err := expression.JSON(source)
	if err != nil {
		return nil, err
	}
	object := &Object{meta: source, typed: typed, json: content, variables: map[string]any{"self": content}}
	if typed != nil {
		object.variables["self"] = typed
	}
	return object, nil
}
