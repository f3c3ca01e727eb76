package stage

import (
	"bytes"
	"encoding/json"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// Changes is false for a Patch that is sure to leave the object as it is, and need not be sent.
// The server may still find that another changes nothing; it then keeps the resourceVersion.
func (a Action) Changes(object *Object) bool {
	// Other subresources, such as scale, are not shaped like the object.
	if a.Verb != Patch || a.Subresource != "" && a.Subresource != "status" {
		return true
	}
	if a.PatchType != types.JSONPatchType && changesString(a.Data, object.json) {
		return true
	}
	before, err := json.Marshal(object.json)
	if err != nil {
		return true
	}
	after, err := a.patched(before, object)
	if err != nil || after == nil {
		return true
	}
	if object.typed == nil {
		return !jsonpatch.Equal(before, after)
	}
	// In its own type, an empty field equals a missing one.
	decoded := reflect.New(reflect.TypeOf(object.typed).Elem()).Interface()
	return json.Unmarshal(after, decoded) != nil || !equality.Semantic.DeepEqual(object.typed, decoded)
}

// patched is nil where only the server knows how to merge.
func (a Action) patched(document []byte, object *Object) ([]byte, error) {
	switch {
	case a.PatchType == types.MergePatchType:
		return jsonpatch.MergePatch(document, a.Data)
	case a.PatchType == types.StrategicMergePatchType && object.typed != nil:
		return strategicpatch.StrategicMergePatch(document, a.Data, object.typed)
	case a.PatchType == types.JSONPatchType && !bytes.Contains(a.Data, []byte(`"op":"copy"`)):
		// Copies can double the document again and again, which the server bounds.
		operations, err := jsonpatch.DecodePatch(a.Data)
		if err != nil {
			return nil, err
		}
		return operations.Apply(document)
	}
	return nil, nil
}

// changesString detects the usual change, such as a new phase, much more cheaply than a merge.
func changesString(data []byte, object map[string]any) bool {
	var patch map[string]any
	return json.Unmarshal(data, &patch) == nil && hasChangedString(patch, object)
}

func hasChangedString(patch, object map[string]any) bool {
	for key, value := range patch {
		switch value := value.(type) {
		case string:
			if value != "" && object[key] != value {
				return true
			}
		case map[string]any:
			if inner, _ := object[key].(map[string]any); hasChangedString(value, inner) {
				return true
			}
		}
	}
	return false
}
