package sharedcache

import (
	"bytes"
	"maps"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// dedupe points fresh at each string, slice, map and pointee of the earlier
// objects that equals its own. The watch cache keeps every recent version of an
// object, and most of one repeats the version before it or a sibling.
// The earlier objects may be nil, and are only read. The value of fresh stays the same.
func dedupe(fresh, previous, sibling any) {
	reuse(reflect.ValueOf(fresh).Elem(), candidates{reflect.ValueOf(previous), reflect.ValueOf(sibling)}.within(reflect.Value.Elem))
}

// candidates are the values of one field in the earlier objects. The value is invalid where an object lacks the field.
type candidates [2]reflect.Value

// matches says which of the candidates a value equals.
type matches [2]bool

func (m matches) and(other matches) matches { return matches{m[0] && other[0], m[1] && other[1]} }

func (m candidates) within(step func(reflect.Value) reflect.Value) (inner candidates) {
	for i, model := range m {
		if model.IsValid() {
			inner[i] = step(model)
		}
	}
	return inner
}

func (m candidates) where(test func(reflect.Value) bool) matches {
	return matches{m[0].IsValid() && test(m[0]), m[1].IsValid() && test(m[1])}
}

func reuse(fresh reflect.Value, earlier candidates) matches {
	var equal matches
	switch fresh.Kind() {
	case reflect.Struct:
		return reuseFields(fresh, earlier)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if fresh.IsNil() {
			return earlier.where(reflect.Value.IsNil)
		}
		equal = reuseContents(fresh, earlier)
	case reflect.String:
		equal = earlier.where(func(model reflect.Value) bool { return model.String() == fresh.String() })
	default:
		return earlier.where(fresh.Equal)
	}
	switch {
	case equal[0]:
		fresh.Set(earlier[0])
	case equal[1]:
		fresh.Set(earlier[1])
	case fresh.Kind() == reflect.Slice && fresh.Cap() > fresh.Len():
		// Decoding leaves spare capacity, into which two readers could both append.
		exact := reflect.MakeSlice(fresh.Type(), fresh.Len(), fresh.Len())
		reflect.Copy(exact, fresh)
		fresh.Set(exact)
	}
	return equal
}

func reuseFields(fresh reflect.Value, earlier candidates) matches {
	switch value := fresh.Addr().Interface().(type) {
	case *resource.Quantity:
		_ = value.String() // It keeps the text, which the first reader to encode it would otherwise write.
		return earlier.where(fresh.Equal)
	case *time.Time:
		return earlier.where(fresh.Equal)
	}
	equal := earlier.where(reflect.Value.IsValid)
	for i := range fresh.NumField() {
		field := fresh.Field(i)
		if !field.CanSet() {
			return matches{} // What cannot be compared is not shared.
		}
		equal = equal.and(reuse(field, earlier.within(func(model reflect.Value) reflect.Value { return model.Field(i) })))
	}
	return equal
}

// reuseContents takes a pointer, slice or map that is not nil.
func reuseContents(fresh reflect.Value, earlier candidates) matches {
	if fresh.Kind() == reflect.Pointer {
		return reuse(fresh.Elem(), earlier.within(reflect.Value.Elem))
	}
	equal := earlier.where(func(model reflect.Value) bool { return !model.IsNil() && model.Len() == fresh.Len() })
	switch {
	case fresh.Type() == reflect.TypeFor[map[string]string]():
		return equal.and(earlier.where(func(model reflect.Value) bool {
			return maps.Equal(model.Interface().(map[string]string), fresh.Interface().(map[string]string))
		}))
	case fresh.Kind() == reflect.Map:
		return earlier.where(func(model reflect.Value) bool { return reflect.DeepEqual(model.Interface(), fresh.Interface()) })
	case fresh.Type().Elem().Kind() == reflect.Uint8:
		return equal.and(earlier.where(func(model reflect.Value) bool { return bytes.Equal(model.Bytes(), fresh.Bytes()) }))
	}
	for i := range fresh.Len() {
		equal = equal.and(reuse(fresh.Index(i), earlier.within(func(model reflect.Value) reflect.Value {
			if i >= model.Len() {
				return reflect.Value{}
			}
			return model.Index(i)
		})))
	}
	return equal
}
