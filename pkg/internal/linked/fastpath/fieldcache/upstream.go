package fieldcache

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// manager and managed have the methods of upstream's Manager and Managed, whose package is internal.
type (
	manager interface {
		Apply(live, applied runtime.Object, owners managed, writer string, force bool) (runtime.Object, managed, error)
		Update(live, fresh runtime.Object, owners managed, writer string) (runtime.Object, managed, error)
	}
	managed interface {
		Fields() fieldpath.ManagedFields
		Times() map[string]*metav1.Time
	}
)

// withManager returns a copy of upstream whose Manager is wrapped. Interfaces with the same methods
// have the same layout, so one can stand for the other. It panics if a new release has changed them.
func withManager(upstream *managedfields.FieldManager, wrap func(manager) manager) *managedfields.FieldManager {
	wrapped := *upstream
	field := reflect.ValueOf(&wrapped).Elem().FieldByName("fieldManager")
	if methodsOf(field.Type()) != methodsOf(reflect.TypeFor[manager]()) {
		panic("upstream's field manager has changed: " + methodsOf(field.Type()))
	}
	inner := (*manager)(field.Addr().UnsafePointer())
	*inner = wrap(*inner)
	return &wrapped
}

// methodsOf describes an interface, and each interface that its methods take or return, without their names.
func methodsOf(kind reflect.Type) string {
	if kind.Kind() != reflect.Interface || kind == reflect.TypeFor[runtime.Object]() {
		return kind.String()
	}
	var words []string
	for method := range kind.Methods() {
		words = append(words, method.Name)
		for parameter := range method.Type.Ins() {
			words = append(words, methodsOf(parameter))
		}
		words = append(words, "returns")
		for value := range method.Type.Outs() {
			words = append(words, methodsOf(value))
		}
	}
	return "{" + strings.Join(words, " ") + "}"
}
