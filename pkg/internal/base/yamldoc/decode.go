package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// UnknownField is a field of a document that the Go type lacks.
type UnknownField struct {
	// Parent is the path of the object that holds the field, such as "patches[0]". It is empty at the top.
	Parent string
	// Name is the field's key.
	Name string
	// Path is Parent and Name together.
	Path string
	// Where names the file, the line and the field's path, to start a message with.
	Where string
	// Known are the fields that the object can have.
	Known []string
	// Zero is true if the value is null, false, 0 or empty.
	Zero bool

	holder, value *yamlv3.Node
}

// IsNull reports whether the field has no value.
func (f UnknownField) IsNull() bool { return isNull(f.value) }

// IsCollection reports whether the value is an object or a list.
func (f UnknownField) IsCollection() bool { return f.value.Kind != yamlv3.ScalarNode }

// NestedKeys returns the keys inside the value, at any depth.
func (f UnknownField) NestedKeys() []string { return appendKeys(nil, f.value) }

func appendKeys(keys []string, node *yamlv3.Node) []string {
	for i, content := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 0 {
			keys = append(keys, content.Value)
		}
		keys = appendKeys(keys, content)
	}
	return keys
}

// Sibling reports whether the object that holds the field also has the key, and whether that has a value other than null.
func (f UnknownField) Sibling(key string) (written, set bool) {
	for i := 0; i < len(f.holder.Content); i += 2 {
		if f.holder.Content[i].Value == key {
			return true, !isNull(f.holder.Content[i+1])
		}
	}
	return false, false
}

// Has reports whether the document has a value other than null under the given keys.
func (d Document) Has(keys ...string) bool {
	node := d.root
	for _, key := range keys {
		node = child(node, key)
	}
	return !isNull(node)
}

// Decode fills the struct that into points to, by its JSON tags.
// Unlike a decoder of d.JSON, it gives a string field an unquoted number or boolean as it was written
// (1.30 stays "1.30"), and it goes on after a wrong type: the error names every such field, with its line.
func (d Document) Decode(into any) ([]UnknownField, error) {
	decoder := decoder{document: d}
	decoder.decode(d.root, reflect.ValueOf(into).Elem(), "")
	return decoder.unknown, errors.Join(decoder.problems...)
}

type decoder struct {
	document Document
	unknown  []UnknownField
	problems []error
}

func (d *decoder) decode(node *yamlv3.Node, target reflect.Value, path string) {
	if isNull(node) {
		return
	}
	_, custom := target.Addr().Interface().(json.Unmarshaler)
	switch kind := target.Kind(); {
	case custom && (kind != reflect.String || d.document.rewritten):
		d.decodeJSON(node, target, path)
	case kind == reflect.Pointer:
		value, before := reflect.New(target.Type().Elem()), len(d.problems)
		if d.decode(node, value.Elem(), path); len(d.problems) == before {
			target.Set(value)
		}
	case kind == reflect.Struct && node.Kind == yamlv3.MappingNode:
		d.decodeStruct(node, target, path)
	case kind == reflect.Map && node.Kind == yamlv3.MappingNode && target.Type().Key() == reflect.TypeFor[string]():
		target.Set(reflect.MakeMap(target.Type()))
		for i := 0; i < len(node.Content); i += 2 {
			key, value := node.Content[i].Value, reflect.New(target.Type().Elem()).Elem()
			d.decode(node.Content[i+1], value, join(path, key))
			target.SetMapIndex(reflect.ValueOf(key), value)
		}
	case kind == reflect.Slice && node.Kind == yamlv3.SequenceNode:
		target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			d.decode(item, target.Index(i), fmt.Sprintf("%s[%d]", path, i))
		}
	case kind == reflect.String && node.Kind == yamlv3.ScalarNode:
		if d.document.rewritten && node.Tag != "!!str" {
			d.problems = append(d.problems, fmt.Errorf("%s: put the value in quotes, or kustomize may change it (1.30 to 1.3)", d.where(node, path)))
			return
		}
		target.SetString(node.Value)
	default:
		d.decodeJSON(node, target, path)
	}
}

func (d *decoder) decodeStruct(node *yamlv3.Node, target reflect.Value, path string) {
	fields := Fields(target)
	known := slices.Sorted(maps.Keys(fields))
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if field, ok := fields[key.Value]; ok {
			d.decode(value, field, join(path, key.Value))
			continue
		}
		d.unknown = append(d.unknown, UnknownField{
			Parent: path, Name: key.Value, Path: join(path, key.Value), Where: d.where(key, join(path, key.Value)), Known: known, Zero: isZero(value),
			holder: node, value: value,
		})
	}
}

func (d *decoder) decodeJSON(node *yamlv3.Node, target reflect.Value, path string) {
	data, err := toJSON(node)
	if err == nil {
		err = json.Unmarshal(data, target.Addr().Interface())
	}
	if err != nil {
		d.problems = append(d.problems, fmt.Errorf("%s: want %s, found %s", d.where(node, path), DescribeType(target.Type()), describeNode(node)))
	}
}

func (d *decoder) where(node *yamlv3.Node, path string) string {
	if d.document.rewritten {
		return fmt.Sprintf("%s: %s", d.document.Source, path)
	}
	return fmt.Sprintf("%s: line %d: %s", d.document.Source, node.Line, path)
}

// Fields returns the fields of a struct by their JSON names, with those of inlined structs.
func Fields(object reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for i := range object.NumField() {
		field := object.Type().Field(i)
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, Fields(object.Field(i)))
		case name != "" && name != "-":
			fields[name] = object.Field(i)
		}
	}
	return fields
}

// DescribeType says in a user's words what values a type takes, as in "true or false".
func DescribeType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[metav1.Duration]():
		return "a duration such as 30s or 10m"
	case t == reflect.TypeFor[metav1.Time]():
		return "a time such as 2006-01-02T15:04:05Z"
	case t == reflect.TypeFor[resource.Quantity]():
		return "a number or a quantity, such as 0.5 or 64Mi"
	case t == reflect.TypeFor[intstr.IntOrString]():
		return "a whole number or text"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "text"
	case t.Kind() == reflect.Slice:
		return "a list"
	case zero.CanUint():
		return fmt.Sprintf("a whole number from 0 to %d", ^uint64(0)>>(64-t.Bits()))
	case zero.CanInt():
		return "a whole number"
	case zero.CanFloat():
		return "a number"
	default:
		return "an object"
	}
}

func isZero(node *yamlv3.Node) bool {
	if node.Kind != yamlv3.ScalarNode {
		return len(node.Content) == 0
	}
	data, err := toJSON(node)
	return err == nil && slices.Contains([]string{"null", "false", "0", `""`}, string(data))
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
