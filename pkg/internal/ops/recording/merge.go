package recording

import (
	"bytes"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// mergeKeys knows how the lists of a built-in kind merge. Any other list, as in a custom resource or a newer field, is replaced.
type mergeKeys struct {
	known strategicpatch.LookupPatchMeta
}

func mergeKeysOf(kind schema.GroupVersionKind) mergeKeys {
	if typed, err := scheme.Scheme.New(kind); err == nil {
		if known, err := strategicpatch.NewPatchMetaFromStruct(typed); err == nil {
			return mergeKeys{known}
		}
	}
	return mergeKeys{}
}

func (m mergeKeys) Name() string { return "object" }

func (m mergeKeys) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return m.lookUp(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForStruct)
}

func (m mergeKeys) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return m.lookUp(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForSlice)
}

func (m mergeKeys) lookUp(key string, in func(strategicpatch.LookupPatchMeta, string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error)) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if m.known != nil {
		if inner, meta, err := in(m.known, key); err == nil {
			return mergeKeys{inner}, meta, nil
		}
	}
	return mergeKeys{}, strategicpatch.PatchMeta{}, nil
}

// applyPatch applies a strategic merge patch.
func applyPatch(kind schema.GroupVersionKind, object, patch []byte) (patched []byte, err error) {
	// The library compares merge keys with ==, which panics if a file has a list or an object there.
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(object, patch, mergeKeysOf(kind))
}

// makePatch returns nil if no patch gives exactly the new state, as when a list repeats a merge key or a value is null.
func makePatch(kind schema.GroupVersionKind, before, after []byte) []byte {
	patch, err := strategicpatch.CreateTwoWayMergePatchUsingLookupPatchMeta(before, after, mergeKeysOf(kind))
	if err != nil {
		return nil
	}
	if patched, err := applyPatch(kind, before, patch); err != nil || !bytes.Equal(patched, after) {
		return nil
	}
	return patch
}
