// Package private reaches the unexported fields of upstream's types, where upstream has no option.
package private

import "reflect"

// Field returns the address of a field of the struct that object points to. It panics
// if a new release has changed the field's name or type, so every start of a cluster tests it.
func Field[T any](object any, name string) *T {
	return Value(object, name).Addr().Interface().(*T)
}

// Value returns such a field whose type is unexported too. It can be set.
func Value(object any, name string) reflect.Value {
	field := reflect.ValueOf(object).Elem().FieldByName(name)
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}
