package recording

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// state is one object after a document of a file.
type state struct {
	at   time.Duration
	line int
	// first is true in the file's first state, where the resource is a guess.
	first    bool
	resource schema.GroupVersionResource
	// object belongs to the receiver. If the file never had it, it has only its name.
	object  *unstructured.Unstructured
	deleted bool
	// patch is set for an object that the file never had.
	patch []byte
}

func (s state) origin() string { return fmt.Sprint("line ", s.line) }

// isForeign is true of a change to an object that only the cluster can have.
func (s state) isForeign() bool { return s.object.GetKind() == "" }

// foreignChange passes such a change on as it is.
func (s state) foreignChange() trace.Change {
	change := trace.Change{At: s.at, Action: trace.Delete, Object: s.object, Resource: s.resource, Origin: s.origin()}
	if !s.deleted {
		change.Action, change.Patch, change.PatchType = trace.Patch, s.patch, patchTypeOf(s.resource)
	}
	return change
}

// patchTypeOf tells custom resources, which take no strategic merge patch, by their group.
func patchTypeOf(resource schema.GroupVersionResource) types.PatchType {
	if strings.Contains(resource.Group, ".") && !strings.HasSuffix(resource.Group, ".k8s.io") {
		return types.MergePatchType
	}
	return types.StrategicMergePatchType
}

// stored is an object's last state.
type stored struct {
	kind schema.GroupVersionKind
	uid  types.UID
	json []byte
}

// groupName leaves the kind out, as objects name kinds and patches name resources.
type groupName struct {
	group string
	objectName
}

// store has the objects that exist at one point of a file.
type store struct {
	objects map[groupName][]*stored
	// plurals are those of the file's CRDs.
	plurals map[schema.GroupKind]string
}

// states yields the first state, and then each change with the whole object that it leads to. It stops after an error.
func (f *File) states() iter.Seq2[state, error] {
	return func(yield func(state, error) bool) {
		objects := store{objects: map[groupName][]*stored{}, plurals: map[schema.GroupKind]string{}}
		fail := func(line int, err error) {
			yield(state{}, fmt.Errorf("the document that starts on line %d: %w; correct it, or copy the file again", line, err))
		}
		for _, document := range f.first {
			object, err := decodeObject(document.JSON, objectName{})
			if err != nil {
				fail(document.Line, err)
				return
			}
			objects.put(object, document.JSON)
			if !yield(state{line: document.Line, first: true, resource: objects.resourceOf(object.GroupVersionKind()), object: object}, nil) {
				return
			}
		}
		for _, patch := range f.patches {
			changed, err := objects.apply(patch)
			if err != nil {
				fail(patch.line, err)
				return
			}
			for _, s := range changed {
				if !yield(s, nil) {
					return
				}
			}
		}
	}
}

// decodeObject takes a missing name from the target.
func decodeObject(data []byte, target objectName) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if err := json.Unmarshal(data, &object.Object); err != nil {
		return nil, err
	}
	object.SetName(cmp.Or(object.GetName(), target.Name))
	object.SetNamespace(cmp.Or(object.GetNamespace(), target.Namespace))
	switch {
	case object.GetKind() == "" || object.GroupVersionKind().Version == "" || object.GetName() == "":
		return nil, errors.New("its object lacks an apiVersion, a kind or a metadata.name")
	case target.Name != "" && (object.GetName() != target.Name || target.Namespace != "" && object.GetNamespace() != target.Namespace):
		return nil, errors.New("its template names another object than its target does")
	}
	return object, nil
}

func keyOf(object *unstructured.Unstructured) groupName {
	return groupName{object.GroupVersionKind().Group, objectName{object.GetName(), object.GetNamespace()}}
}

// put returns the state that it replaces, if any.
func (s store) put(object *unstructured.Unstructured, data []byte) (replaced *stored) {
	kind, key := object.GroupVersionKind(), keyOf(object)
	if kind.GroupKind() == definitionKind {
		defined := schema.ParseGroupResource(object.GetName())
		name, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
		s.plurals[schema.GroupKind{Group: defined.Group, Kind: name}] = defined.Resource
	}
	next := &stored{kind, object.GetUID(), data}
	index := slices.IndexFunc(s.objects[key], func(other *stored) bool { return other.kind.Kind == kind.Kind })
	if index < 0 {
		s.objects[key] = append(s.objects[key], next)
		return nil
	}
	replaced, s.objects[key][index] = s.objects[key][index], next
	return replaced
}

func (s store) resourceOf(kind schema.GroupVersionKind) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	resource.Resource = cmp.Or(s.plurals[kind.GroupKind()], resource.Resource)
	return resource
}

func (s store) apply(patch resourcePatch) ([]state, error) {
	key := groupName{patch.Resource.Group, patch.Target}
	index := slices.IndexFunc(s.objects[key], func(candidate *stored) bool {
		// The guess is wrong for such kinds as Gateway and Sandbox.
		suffix, regular := strings.CutPrefix(patch.Resource.Resource, strings.ToLower(candidate.kind.Kind))
		return regular && (suffix == "" || suffix == "s" || suffix == "es") || s.resourceOf(candidate.kind).Resource == patch.Resource.Resource
	})
	next := state{at: patch.At, line: patch.line, resource: patch.resource(), deleted: patch.Method == methodDelete}
	data := []byte(patch.Template)
	var err error
	switch {
	case patch.Method != methodCreate && index < 0:
		next.object, next.patch = &unstructured.Unstructured{}, data
		next.object.SetName(patch.Target.Name)
		next.object.SetNamespace(patch.Target.Namespace)
		return []state{next}, nil
	case patch.Method == methodDelete:
		next.object, err = decodeObject(s.objects[key][index].json, patch.Target)
		if s.objects[key] = slices.Delete(s.objects[key], index, index+1); len(s.objects[key]) == 0 {
			delete(s.objects, key)
		}
		return []state{next}, err
	case patch.Method == methodPatch:
		if data, err = applyPatch(s.objects[key][index].kind, s.objects[key][index].json, data); err != nil {
			return nil, fmt.Errorf("its patch does not fit the object: %w", err)
		}
	}
	if next.object, err = decodeObject(data, patch.Target); err != nil {
		return nil, err
	}
	replaced := s.put(next.object, data)
	if uid := next.object.GetUID(); replaced == nil || replaced.uid == uid || replaced.uid == "" || uid == "" {
		return []state{next}, nil
	}
	// The recorder has missed the deletion of an earlier object with this name.
	gone := next
	gone.deleted = true
	gone.object, err = decodeObject(replaced.json, patch.Target)
	return []state{gone, next}, err
}
