package snapshot

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// fields is a decoded JSON object, of a kind that may be known only to the cluster.
type fields = map[string]any

func decode(data []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	return object, json.Unmarshal(data, &object.Object)
}

func kindOf(object *unstructured.Unstructured) string {
	return object.GroupVersionKind().GroupKind().String()
}

func describe(object *unstructured.Unstructured) string {
	return fmt.Sprintf("%s %s", object.GetKind(), path.Join(object.GetNamespace(), object.GetName()))
}

func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

// child is the object at path, not a copy, or nil.
func child(parent fields, path ...string) fields {
	value, _, _ := unstructured.NestedFieldNoCopy(parent, path...)
	found, _ := value.(fields)
	return found
}

// children are the objects in the list at path, not copies.
func children(parent fields, path ...string) []fields {
	value, _, _ := unstructured.NestedFieldNoCopy(parent, path...)
	list, _ := value.([]any)
	var found []fields
	for _, item := range list {
		if item, isObject := item.(fields); isObject {
			found = append(found, item)
		}
	}
	return found
}

// adopt makes the given keys of to what they are in from, be that absent.
func adopt(to, from fields, keys ...string) {
	for _, key := range keys {
		if value, set := from[key]; set && to != nil {
			to[key] = value
		} else {
			delete(to, key)
		}
	}
}

func remove(from fields, keys ...string) { adopt(from, nil, keys...) }
