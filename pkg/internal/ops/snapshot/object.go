package snapshot

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	yamlv2 "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// fields is a decoded JSON object, of a kind that may be known only to the cluster.
type fields = map[string]any

func decode(data []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	return object, json.Unmarshal(data, &object.Object)
}

// encode returns the text of one document: YAML, or JSON where that would not be read back.
func encode(object *unstructured.Unstructured) ([]byte, error) {
	// sigs.k8s.io/yaml gives the same output, but goes through JSON, which rejects some characters.
	data, err := yamlv2.Marshal(object.Object)
	// If the last string ends in a Unicode line separator, the document ends without a newline.
	if err != nil || bytes.HasSuffix(data, []byte("\n")) && !hasMergeKey(object.Object) {
		return data, err
	}
	data, err = json.Marshal(object.Object)
	return append(data, '\n'), err
}

// hasMergeKey looks for the key "<<", which the YAML library fails to quote.
func hasMergeKey(value any) bool {
	switch value := value.(type) {
	case fields:
		for key, item := range value {
			if key == "<<" || hasMergeKey(item) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, hasMergeKey)
	}
	return false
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

// copyKeys copies the given keys, and deletes those that from lacks.
func copyKeys(to, from fields, keys ...string) {
	for _, key := range keys {
		if value, set := from[key]; set && to != nil {
			to[key] = value
		} else {
			delete(to, key)
		}
	}
}

func remove(from fields, keys ...string) { copyKeys(from, nil, keys...) }
