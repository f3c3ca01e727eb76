// Package private reaches the unexported fields of upstream's types, where upstream has no option.
package private

import "reflect"

// Field returns the address of a field of the struct that object points to. It panics
// if a new release has changed the field's name or type, so every start of a cluster tests it.
func Field[T any](object any, name string) *T {
	field := reflect.ValueOf(object).Elem().FieldByName(name)
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Interface().(*T)
}
