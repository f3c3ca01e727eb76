package fieldcache

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// A differ adds to a key how two addressable values of one type differ, and reports whether they are deeply equal.
// It adds nothing for equal ones. It may describe more than matters, which costs only hits.
type differ func(k *key, was, is reflect.Value) (same bool)

// shapes makes the differ of each Go type, from its fields and from the list types in its OpenAPI definition.
type shapes struct {
	definitions map[string]common.OpenAPIDefinition

	mu      sync.Mutex
	structs map[reflect.Type]*structDiffer
}

func newShapes(definitions map[string]common.OpenAPIDefinition) *shapes {
	return &shapes{definitions: definitions, structs: map[reflect.Type]*structDiffer{}}
}

func (s *shapes) of(kind reflect.Type) differ {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.build(kind, nil)
}

// build takes the schema of the field that has this type, or nil for a value that is no field.
func (s *shapes) build(kind reflect.Type, field *spec.Schema) differ {
	switch kind {
	case reflect.TypeFor[metav1.Time]():
		return diffTime
	case reflect.TypeFor[resource.Quantity]():
		return diffQuantity
	case reflect.TypeFor[map[string]string]():
		return unlessEqual[map[string]string](diffScalar)
	case reflect.TypeFor[corev1.ResourceList]():
		return unlessEqual[corev1.ResourceList](diffQuantity)
	}
	if reflect.PointerTo(kind).Implements(reflect.TypeFor[json.Marshaler]()) {
		return diffMarshaler
	}
	switch kind.Kind() {
	case reflect.Struct:
		return s.buildStruct(kind)
	case reflect.Pointer:
		return pointerDiffer(kind, s.build(kind.Elem(), field))
	case reflect.Slice:
		return s.buildList(kind, field)
	case reflect.Map:
		if kind.Key().Kind() == reflect.String {
			return mapDiffer(kind, s.build(kind.Elem(), nil))
		}
	case reflect.String, reflect.Bool, reflect.Int, reflect.Int32, reflect.Int64:
		return diffScalar
	}
	return diffUnknown
}

func (s *shapes) buildStruct(kind reflect.Type) differ {
	if known := s.structs[kind]; known != nil {
		return known.diff
	}
	definition, defined := s.definitions[util.GetCanonicalTypeName(reflect.New(kind).Interface())]
	if !defined {
		return diffUnknown
	}
	built := &structDiffer{}
	s.structs[kind] = built // A type may contain itself.
	for _, field := range jsonFields(kind) {
		diff := diffUnknown
		if property, declared := definition.Schema.Properties[field.Name]; declared {
			diff = s.build(field.Type, &property)
		}
		built.fields = append(built.fields, structField{field.Index, diff})
	}
	return built.diff
}

// jsonFields returns a struct's fields, and those of its inline structs, with their names in JSON.
func jsonFields(kind reflect.Type) (fields []reflect.StructField) {
	for field := range kind.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
			for _, inner := range jsonFields(field.Type) {
				inner.Index = append([]int{field.Index[0]}, inner.Index...)
				fields = append(fields, inner)
			}
		} else if field.IsExported() {
			field.Name = name
			fields = append(fields, field)
		}
	}
	return fields
}

// buildList reads a list's type from the extensions, by the rules of kube-openapi's schemaconv.
func (s *shapes) buildList(kind reflect.Type, field *spec.Schema) differ {
	if kind.Elem().Kind() == reflect.Uint8 {
		return diffBytes
	}
	if field == nil || !field.Type.Contains("array") {
		return diffUnknown
	}
	listType, typed := field.Extensions.GetString("x-kubernetes-list-type")
	keys, _ := field.Extensions.GetStringSlice("x-kubernetes-list-map-keys")
	item := s.build(kind.Elem(), nil)
	switch _, merged := field.Extensions["x-kubernetes-patch-strategy"]; {
	case listType == "atomic", !typed && !merged:
		return atomicListDiffer(item)
	case listType == "set" && kind.Elem().Kind() == reflect.String:
		return keyedListDiffer(kind, [][]int{nil}, item)
	case listType == "map" && kind.Elem().Kind() == reflect.Struct:
		if paths := keyPaths(kind.Elem(), keys); paths != nil {
			return keyedListDiffer(kind, paths, item)
		}
	}
	return diffUnknown
}

// keyPaths returns the index of each key's field, or nil if one is neither a string nor an integer.
func keyPaths(item reflect.Type, keys []string) (paths [][]int) {
	for _, key := range keys {
		for _, field := range jsonFields(item) {
			if kind := field.Type.Kind(); field.Name == key && (kind == reflect.String || kind == reflect.Int32) {
				paths = append(paths, field.Index)
			}
		}
	}
	if len(paths) != len(keys) {
		return nil
	}
	return paths
}
