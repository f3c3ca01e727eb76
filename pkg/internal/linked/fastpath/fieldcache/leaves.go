package fieldcache

import (
	"bytes"
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// leaf describes a value that has one owner. What matters is whether it changed, and whether JSON may omit it.
func (k *key) leaf(same bool, facts ...bool) bool {
	if !same {
		k.flags(facts...)
	}
	return same
}

func pointerTo[T any](value reflect.Value) *T {
	pointer, _ := reflect.TypeAssert[*T](value.Addr())
	return pointer
}

func diffScalar(k *key, was, is reflect.Value) bool {
	return was.Equal(is) || k.leaf(false, was.IsZero(), is.IsZero())
}

func diffBytes(k *key, was, is reflect.Value) bool {
	return k.leaf(was.IsNil() == is.IsNil() && bytes.Equal(was.Bytes(), is.Bytes()), was.IsNil(), is.IsNil(), was.Len() == 0, is.Len() == 0)
}

// Upstream compares the values below as JSON, but as Go values inside an atomic list or struct. So the key has both answers.

func diffTime(k *key, was, is reflect.Value) bool {
	a, b := pointerTo[metav1.Time](was), pointerTo[metav1.Time](is)
	return *a == *b || k.leaf(reflect.DeepEqual(a, b), a.IsZero(), b.IsZero(), a.Unix() == b.Unix())
}

func diffQuantity(k *key, was, is reflect.Value) bool {
	if a, b := pointerTo[resource.Quantity](was), pointerTo[resource.Quantity](is); *a != *b {
		// String keeps its result in the quantity, so it gets copies.
		return k.leaf(reflect.DeepEqual(a, b), a.IsZero(), b.IsZero(), new(*a).String() == new(*b).String())
	}
	return true
}

// diffMarshaler is for a type with a JSON form of its own. It cannot describe one that is an object or a list.
func diffMarshaler(k *key, was, is reflect.Value) bool {
	a, b := was.Addr().Interface().(json.Marshaler), is.Addr().Interface().(json.Marshaler)
	if reflect.DeepEqual(a, b) {
		return true
	}
	scalarOf := func(value json.Marshaler) string {
		text, err := value.MarshalJSON()
		k.incomplete = k.incomplete || err != nil || len(text) == 0 || !bytes.ContainsAny(text[:1], `"-0123456789n`)
		return string(text)
	}
	before, after := scalarOf(a), scalarOf(b)
	return k.leaf(false, was.IsZero(), is.IsZero(), before == "null", after == "null", before == after)
}

func diffUnknown(k *key, was, is reflect.Value) bool {
	same := reflect.DeepEqual(was.Addr().Interface(), is.Addr().Interface())
	k.incomplete = k.incomplete || !same
	return same
}
