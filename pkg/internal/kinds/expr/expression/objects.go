package expression

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// objectTypes shows Kubernetes' structs to CEL under their JSON names, with no copy.
// cel-go's own native types know neither inlined structs nor Kubernetes' times and quantities.
type objectTypes struct {
	*types.Registry
	structs map[string]*structType
}

type structType struct {
	cel    *types.Type
	fields map[string]reflect.StructField
}

func newObjectTypes(roots ...reflect.Type) (*objectTypes, error) {
	registry, err := types.NewRegistry()
	if err != nil {
		return nil, err
	}
	o := &objectTypes{registry, map[string]*structType{}}
	for _, root := range roots {
		o.add(root)
	}
	return o, nil
}

func (o *objectTypes) add(t reflect.Type) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || o.structs[t.String()] != nil {
		return
	}
	added := &structType{celType(t), map[string]reflect.StructField{}}
	o.structs[t.String()] = added
	o.addFields(added, t, nil)
}

func (o *objectTypes) addFields(to *structType, t reflect.Type, index []int) {
	for field := range t.Fields() {
		field.Index = append(index[:len(index):len(index)], field.Index...)
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			o.addFields(to, field.Type, field.Index)
		case name != "" && name != "-":
			to.fields[name] = field
			o.add(field.Type)
		}
	}
}

func celType(t reflect.Type) *types.Type {
	switch t {
	case reflect.TypeFor[metav1.Time]():
		return types.TimestampType
	case reflect.TypeFor[resource.Quantity]():
		return QuantityType
	case reflect.TypeFor[intstr.IntOrString]():
		return types.DynType
	}
	switch t.Kind() {
	case reflect.Pointer:
		return celType(t.Elem())
	case reflect.Struct:
		return types.NewObjectType(t.String())
	case reflect.Slice:
		return types.NewListType(celType(t.Elem()))
	case reflect.Map:
		return types.NewMapType(celType(t.Key()), celType(t.Elem()))
	case reflect.String:
		return types.StringType
	case reflect.Bool:
		return types.BoolType
	case reflect.Int, reflect.Int32, reflect.Int64:
		return types.IntType
	}
	return types.DynType
}

func (o *objectTypes) FindStructType(name string) (*types.Type, bool) {
	if found := o.structs[name]; found != nil {
		return types.NewTypeTypeWithParam(found.cel), true
	}
	return o.Registry.FindStructType(name)
}

func (o *objectTypes) FindStructFieldType(name, fieldName string) (*types.FieldType, bool) {
	found := o.structs[name]
	if found == nil {
		return o.Registry.FindStructFieldType(name, fieldName)
	}
	field, ok := found.fields[fieldName]
	if !ok {
		return nil, false
	}
	return &types.FieldType{Type: celType(field.Type)}, true
}

func (o *objectTypes) NativeToValue(native any) ref.Val {
	switch native := native.(type) {
	case nil:
		return types.NullValue
	case ref.Val:
		return native
	case json.Number:
		if whole, err := native.Int64(); err == nil {
			return types.Int(whole)
		}
		fraction, err := native.Float64()
		if err != nil {
			return types.WrapErr(err)
		}
		return types.Double(fraction)
	case map[string]any:
		return types.NewStringInterfaceMap(o, native)
	}
	return o.reflected(reflect.ValueOf(native))
}

// reflected reads what is unset as its zero value.
func (o *objectTypes) reflected(value reflect.Value) ref.Val {
	switch value.Kind() {
	case reflect.Pointer:
		if value.IsNil() {
			return o.reflected(reflect.Zero(value.Type().Elem()))
		}
		return o.reflected(value.Elem())
	case reflect.String:
		return types.String(value.String())
	case reflect.Slice:
		return types.NewDynamicList(o, value.Interface())
	case reflect.Map:
		mapper := types.NewDynamicMap(o, value.Interface())
		if list, ok := value.Interface().(corev1.ResourceList); ok {
			return resourceList{mapper, mapper, mapper, list}
		}
		return mapper
	case reflect.Struct:
		return o.reflectedStruct(value)
	}
	return o.Registry.NativeToValue(value.Interface())
}

func (o *objectTypes) reflectedStruct(value reflect.Value) ref.Val {
	if !value.CanAddr() {
		addressable := reflect.New(value.Type()).Elem()
		addressable.Set(value)
		value = addressable
	}
	switch native := value.Addr().Interface().(type) {
	case *metav1.Time:
		return types.Timestamp{Time: native.Time}
	case *resource.Quantity:
		return quantity{native.DeepCopy()}
	case *intstr.IntOrString:
		if native.Type == intstr.String {
			return types.String(native.StrVal)
		}
		return types.Int(native.IntVal)
	}
	if known := o.structs[value.Type().String()]; known != nil {
		return object{o, known, value}
	}
	return o.Registry.NativeToValue(value.Interface())
}

// object is a struct as a CEL value.
type object struct {
	all   *objectTypes
	own   *structType
	value reflect.Value
}

func (o object) Type() ref.Type                               { return o.own.cel }
func (o object) Value() any                                   { return o.value.Addr().Interface() }
func (o object) ConvertToType(to ref.Type) ref.Val            { return convertToType(o, to) }
func (o object) ConvertToNative(to reflect.Type) (any, error) { return convertToNative(o, to) }

func (o object) Equal(other ref.Val) ref.Val {
	return types.Bool(equality.Semantic.DeepEqual(o.Value(), other.Value()))
}

func (o object) Get(name ref.Val) ref.Val { return o.withField(name, o.all.reflected) }

func (o object) IsSet(name ref.Val) ref.Val {
	return o.withField(name, func(field reflect.Value) ref.Val {
		if field.Kind() == reflect.Slice || field.Kind() == reflect.Map {
			return types.Bool(field.Len() > 0)
		}
		return types.Bool(!field.IsZero())
	})
}

func (o object) withField(name ref.Val, read func(reflect.Value) ref.Val) ref.Val {
	text, _ := name.(types.String)
	field, ok := o.own.fields[string(text)]
	if !ok {
		return types.NewErr("no such field: %v", name)
	}
	return read(o.value.FieldByIndex(field.Index))
}

// resourceList gives zero for a missing name. It is not a traits.Mapper, since
// CEL would then report a missing name as an error.
type resourceList struct {
	traits.Iterable
	traits.Container
	traits.Sizer
	list corev1.ResourceList
}

func (r resourceList) Type() ref.Type                               { return types.MapType }
func (r resourceList) Value() any                                   { return r.list }
func (r resourceList) ConvertToType(to ref.Type) ref.Val            { return convertToType(r, to) }
func (r resourceList) ConvertToNative(to reflect.Type) (any, error) { return convertToNative(r, to) }
func (r resourceList) IsSet(name ref.Val) ref.Val                   { return r.Contains(name) }

func (r resourceList) Equal(other ref.Val) ref.Val {
	if sized, ok := other.(traits.Mapper); ok && sized.Size() == types.IntZero {
		return types.Bool(len(r.list) == 0)
	}
	return types.Bool(equality.Semantic.DeepEqual(r.list, other.Value()))
}

func (r resourceList) Get(name ref.Val) ref.Val {
	text, ok := name.(types.String)
	if !ok {
		return types.MaybeNoSuchOverloadErr(name)
	}
	return quantity{r.list[corev1.ResourceName(text)].DeepCopy()}
}

func convertToType(value ref.Val, to ref.Type) ref.Val {
	if to == types.TypeType {
		return value.Type().(*types.Type)
	}
	return types.NewErr("cannot convert %s to %s", value.Type().TypeName(), to.TypeName())
}

func convertToNative(value ref.Val, to reflect.Type) (any, error) {
	if native := value.Value(); reflect.TypeOf(native).AssignableTo(to) {
		return native, nil
	}
	return nil, fmt.Errorf("cannot convert %s to %s", value.Type().TypeName(), to)
}
