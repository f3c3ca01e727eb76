package stage

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
)

// Verb is what an action does.
type Verb string

// The verbs. A change of finalizers is a Patch.
const (
	Event  Verb = "event"
	Patch  Verb = "patch"
	Delete Verb = "delete"
	Apply  Verb = "apply"
)

// Action is one request that a stage makes.
type Action struct {
	Verb Verb
	// Field is the path in the Stage that the action comes from.
	Field string
	// Event is set for an Event.
	Event v1alpha1.Event

	// The rest is for a Patch or an Apply. Data is JSON, and an empty User means no impersonation.
	PatchType   types.PatchType
	Data        []byte
	Subresource string
	User        string
	// Target is Data of an Apply, decoded. Its namespace is as the template wrote it.
	Target *unstructured.Unstructured
}

// Actions renders all that the stage does to an object, in order. It leaves out a template with
// no output and finalizers that are as wanted. Only pods and nodes need addresses.
func (s *Stage) Actions(object *Object, addresses Addresses) ([]Action, error) {
	actions := make([]Action, 0, len(s.steps))
	finalizers := object.meta.GetFinalizers()
	for _, step := range s.steps {
		action := step.Action
		var err error
		switch {
		case step.finalizers != nil:
			wanted := editFinalizers(finalizers, step.finalizers)
			if slices.Equal(wanted, finalizers) {
				continue
			}
			action.Data, err = finalizersPatch(finalizers, wanted)
			finalizers = wanted
		case step.template != nil:
			action.Data, err = step.template.RenderJSON(object.json, addressFunctions(s.Kind, addresses, object))
			if string(action.Data) == "null" {
				continue
			}
			if err == nil && action.Verb == Apply {
				action.Target, err = decodeTarget(action.Data)
			} else if err == nil {
				action.Data, err = nestUnder(step.root, action.PatchType, action.Data)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", action.Field, err)
		}
		if node, isNode := object.typed.(*corev1.Node); isNode && action.Verb == Patch && action.PatchType == types.StrategicMergePatchType {
			action.Data = keepRepeatedAddresses(action.Data, node)
		}
		actions = append(actions, action)
	}
	return actions, nil
}

// Can reports whether the stage has an action with the verb.
func (s *Stage) Can(verb Verb) bool {
	return slices.ContainsFunc(s.steps, func(step step) bool { return step.Verb == verb })
}

func editFinalizers(current []string, edit *v1alpha1.Finalizers) []string {
	wanted := []string{}
	for _, name := range current {
		if !edit.Empty && !slices.Contains(edit.Remove, v1alpha1.Finalizer{Value: name}) {
			wanted = append(wanted, name)
		}
	}
	for _, added := range edit.Add {
		if !slices.Contains(wanted, added.Value) {
			wanted = append(wanted, added.Value)
		}
	}
	return wanted
}

// finalizersPatch tests the list first, so that it cannot undo what a controller did meanwhile.
func finalizersPatch(current, wanted []string) ([]byte, error) {
	type operation struct {
		Op    string   `json:"op"`
		Path  string   `json:"path"`
		Value []string `json:"value"`
	}
	const path = "/metadata/finalizers"
	if len(current) == 0 {
		current = nil // A missing field equals null.
	}
	return json.Marshal([]operation{{"test", path, current}, {"add", path, wanted}})
}

func decodeTarget(data []byte) (*unstructured.Unstructured, error) {
	target := &unstructured.Unstructured{}
	err := utiljson.Unmarshal(data, &target.Object)
	if err != nil || target.GetAPIVersion() == "" || target.GetKind() == "" || target.GetName()+target.GetGenerateName() == "" {
		return nil, errors.New("its output is not a whole object; give it apiVersion, kind and metadata.name")
	}
	return target, nil
}

func nestUnder(root string, patchType types.PatchType, data []byte) ([]byte, error) {
	if patchType == types.JSONPatchType {
		return prefixPaths(root, data)
	}
	if root != "" {
		key, err := json.Marshal(root)
		return slices.Concat([]byte("{"), key, []byte(":"), data, []byte("}")), err
	}
	if data[0] != '{' {
		return nil, errors.New("its output is not a map; for a list of operations, set type: json")
	}
	return data, nil
}

func prefixPaths(root string, data []byte) ([]byte, error) {
	malformed := errors.New("its output is not a JSON patch; write a list of operations, each with op and path")
	var operations []map[string]json.RawMessage
	if json.Unmarshal(data, &operations) != nil {
		return nil, malformed
	}
	for _, operation := range operations {
		var path string
		if operation["op"] == nil || json.Unmarshal(operation["path"], &path) != nil {
			return nil, malformed
		}
		if root != "" {
			operation["path"], _ = json.Marshal("/" + root + path) // A string always encodes.
		}
	}
	return json.Marshal(operations)
}
