package recording

import (
	"bytes"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

// writer turns objects' states into the documents of a file. It modifies the objects.
type writer struct {
	out *snapshot.Encoder
	// start is a whole second, so that relative times read back as they were.
	start   time.Time
	objects map[schema.GroupKind]map[objectName]stored
	// last is the time of the latest change, and lastOf that of the objects of one watch.
	last    time.Duration
	lastOf  map[watchName]time.Duration
	changes int
}

type watchName struct {
	resource  schema.GroupVersionResource
	namespace string
}

func newWriter(out *snapshot.Encoder, start time.Time) *writer {
	return &writer{out: out, start: start.Truncate(time.Second), objects: map[schema.GroupKind]map[objectName]stored{}, lastOf: map[watchName]time.Duration{}}
}

func nameOf(object *unstructured.Unstructured) objectName {
	return objectName{object.GetName(), object.GetNamespace()}
}

// first adds an object to the first state.
func (w *writer) first(object *unstructured.Unstructured) error {
	w.makeTimesRelative(object)
	if err := w.out.Encode(object); err != nil {
		return err
	}
	_, err := w.remember(object)
	return err
}

// remember leaves out the managed fields, which would be most of each patch.
func (w *writer) remember(object *unstructured.Unstructured) ([]byte, error) {
	kind := object.GroupVersionKind().GroupKind()
	object.SetManagedFields(nil)
	data, err := json.Marshal(object.Object)
	if w.objects[kind] == nil {
		w.objects[kind] = map[objectName]stored{}
	}
	w.objects[kind][nameOf(object)] = stored{uid: object.GetUID(), json: data}
	return data, err
}

// put writes what is new about an object, if anything.
func (w *writer) put(at time.Duration, resource schema.GroupVersionResource, object *unstructured.Unstructured) error {
	kind, name := object.GroupVersionKind().GroupKind(), nameOf(object)
	before, known := w.objects[kind][name]
	if known && before.uid != object.GetUID() {
		if err := w.delete(at, resource, kind, name); err != nil {
			return err
		}
		known = false
	}
	w.makeTimesRelative(object)
	after, err := w.remember(object)
	if err != nil || bytes.Equal(before.json, after) {
		return err
	}
	if known {
		if patch := makePatch(object.GroupVersionKind(), before.json, after); patch != nil {
			return w.write(at, resource, name, methodPatch, patch)
		}
	}
	return w.write(at, resource, name, methodCreate, after)
}

// delete writes an object's deletion, if the file has that object.
func (w *writer) delete(at time.Duration, resource schema.GroupVersionResource, kind schema.GroupKind, name objectName) error {
	if _, known := w.objects[kind][name]; !known {
		return nil
	}
	delete(w.objects[kind], name)
	return w.write(at, resource, name, methodDelete, nil)
}

func (w *writer) write(at time.Duration, resource schema.GroupVersionResource, name objectName, how method, template []byte) error {
	// Times rise, unless a virtual clock has let one watch get well ahead of another. Readers sort the changes.
	if w.last-at < time.Second {
		at = max(at, w.last)
	}
	watch := watchName{resource, name.Namespace}
	at = max(at, w.lastOf[watch])
	w.last, w.lastOf[watch] = max(w.last, at), at
	w.changes++
	data, err := json.Marshal(resourcePatch{
		TypeMeta: metav1.TypeMeta{APIVersion: patchAPIVersion, Kind: patchKind},
		Resource: resourceName(resource), Target: name, At: at, Method: how, Template: template,
	})
	if err != nil {
		return err
	}
	document := &unstructured.Unstructured{}
	if err := json.Unmarshal(data, &document.Object); err != nil {
		return err
	}
	return w.out.Encode(document)
}

// makeTimesRelative leaves users' data as it is, where kwok replaces every time.
func (w *writer) makeTimesRelative(object *unstructured.Unstructured) {
	metadata, _ := object.Object["metadata"].(map[string]any)
	for _, key := range []string{"creationTimestamp", "deletionTimestamp"} {
		if value, set := metadata[key]; set {
			metadata[key] = w.relative(value)
		}
	}
	w.relative(object.Object["status"])
}

func (w *writer) relative(value any) any {
	switch value := value.(type) {
	case string:
		// 1970 stands for no time at all.
		if at, err := time.Parse(time.RFC3339, value); err == nil && at.Unix() > 0 {
			return fmt.Sprintf("$(time-offset-nanosecond %d)", at.Sub(w.start))
		}
	case map[string]any:
		for key, item := range value {
			value[key] = w.relative(item)
		}
	case []any:
		for index, item := range value {
			value[index] = w.relative(item)
		}
	}
	return value
}
