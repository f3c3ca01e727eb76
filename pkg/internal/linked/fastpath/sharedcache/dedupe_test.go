package sharedcache

import (
	"math/rand"
	"reflect"
	"testing"
	"unsafe"

	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/resource"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/coordination"
	"k8s.io/kubernetes/pkg/apis/core"
)

// Each fresh object takes every field from one of three random ones, so that it is partly like each model.
func TestDedupeChangesNoValue(t *testing.T) {
	for _, kind := range []runtime.Object{&core.Pod{}, &core.Node{}, &apps.ReplicaSet{}, &apps.Deployment{}, &coordination.Lease{}} {
		for seed := range int64(100) {
			random := rand.New(rand.NewSource(seed))
			filler := fuzzer.FuzzerFor(metafuzzer.Funcs, random, legacyscheme.Codecs).NumElements(0, 2)
			made := func() runtime.Object {
				object := kind.DeepCopyObject()
				filler.Fill(object)
				dedupe(object, nil, nil) // Its quantities get their texts.
				return object
			}
			fresh, previous, sibling := made(), made(), made()
			mix(random, reflect.ValueOf(fresh).Elem(), reflect.ValueOf(previous.DeepCopyObject()).Elem())
			mix(random, reflect.ValueOf(fresh).Elem(), reflect.ValueOf(sibling.DeepCopyObject()).Elem())
			want := []runtime.Object{fresh.DeepCopyObject(), previous.DeepCopyObject(), sibling.DeepCopyObject()}

			dedupe(fresh, previous, sibling)
			if !reflect.DeepEqual([]runtime.Object{fresh, previous, sibling}, want) {
				t.Fatalf("%T, seed %d: a value changed", kind, seed)
			}
			if !reuse(reflect.ValueOf(fresh.DeepCopyObject()).Elem(), candidates{reflect.ValueOf(fresh).Elem()})[0] {
				t.Fatalf("%T, seed %d: a copy is not found equal, so the type has a part that is never shared", kind, seed)
			}
		}
	}
}

func mix(random *rand.Rand, into, from reflect.Value) {
	switch kind := into.Kind(); {
	case !into.CanSet():
	case random.Intn(4) == 0:
		into.Set(from)
	case kind == reflect.Pointer && !into.IsNil() && !from.IsNil():
		mix(random, into.Elem(), from.Elem())
	case kind == reflect.Slice:
		for i := range min(into.Len(), from.Len()) {
			mix(random, into.Index(i), from.Index(i))
		}
	case kind == reflect.Struct:
		for i := range into.NumField() {
			mix(random, into.Field(i), from.Field(i))
		}
	}
}

func TestPrintingAQuantityNoLongerChangesIt(t *testing.T) {
	limit := resource.MustParse("512Mi")
	dedupe(&core.Volume{VolumeSource: core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{SizeLimit: &limit}}}, nil, nil)
	before := limit
	if text := limit.String(); text != "512Mi" || limit != before {
		t.Errorf("printing %s turned %#v into %#v", text, before, limit)
	}
}

func TestEqualFieldsAreStoredOnce(t *testing.T) {
	previous := &core.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}},
		Spec:       core.PodSpec{Containers: []core.Container{{Name: "web"}}},
	}
	sibling := &core.Pod{Status: core.PodStatus{ContainerStatuses: []core.ContainerStatus{{Name: "web", Ready: true}}}}
	fresh := previous.DeepCopy()
	fresh.Status = *sibling.Status.DeepCopy()
	fresh.Finalizers = append(make([]string, 0, 4), "example.test/new")

	dedupe(fresh, previous, sibling)
	if reflect.ValueOf(fresh.Labels).Pointer() != reflect.ValueOf(previous.Labels).Pointer() {
		t.Error("the labels are not those of the previous version")
	}
	if unsafe.SliceData(fresh.Spec.Containers) != unsafe.SliceData(previous.Spec.Containers) {
		t.Error("the containers are not those of the previous version")
	}
	if unsafe.SliceData(fresh.Status.ContainerStatuses) != unsafe.SliceData(sibling.Status.ContainerStatuses) {
		t.Error("the containers' statuses are not those of the sibling")
	}
	if cap(fresh.Finalizers) != 1 {
		t.Errorf("a slice of one has room for %d", cap(fresh.Finalizers))
	}
}
