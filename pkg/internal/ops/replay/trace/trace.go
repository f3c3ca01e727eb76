// Package trace is a workload as timed changes to objects, whichever format it was read from.
package trace

import (
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Trace is a workload. Its namespaces need not be in it, as a replay makes those that are missing.
type Trace struct {
	// Changes yields the changes by time. It is ranged over more than once, and yields the same each time.
	// So a format may build each object when it is asked for. Callers do not modify an object.
	Changes iter.Seq2[Change, error]
	// Prerequisites are created before the trace starts, unless they exist.
	Prerequisites []*unstructured.Unstructured
	// Length is when the trace ends, if that is after its last change.
	Length time.Duration
	// Warnings tell the user what was left out of the file.
	Warnings []string
}

// Action is what a change does to its object.
type Action string

const (
	// Create fails if the object exists.
	Create Action = "create"
	// Apply creates the object, or makes the one that exists match it.
	Apply Action = "apply"
	// Patch fails if the object is missing.
	Patch Action = "patch"
	// Delete also deletes the object's dependents. A missing object is not an error.
	Delete Action = "delete"
)

// Change is one write.
type Change struct {
	// At counts from the start of the trace.
	At     time.Duration
	Action Action
	// Object has none of the fields that a server sets. For Patch and Delete, only its type, namespace and name count.
	// An owner reference with no UID names an object that an earlier change has made.
	// The run-time annotation, on a pod or in a pod template, says how long pods run.
	Object *unstructured.Unstructured
	// Resource takes the place of the object's kind, for a format that names only resources.
	Resource schema.GroupVersionResource
	// Patch, PatchType and Subresource are for Patch.
	Patch       []byte
	PatchType   types.PatchType
	Subresource string
	// Finishes says that the object runs to completion, as a Job does. It need not be set for Jobs and pods.
	Finishes bool
	// Pods are for an object whose pods differ in how they run. Each new pod gets the next, and any further ones keep their template's.
	Pods []PodAnnotations
	// Origin is the change's place in the file, such as "row 12".
	Origin string
}

// PodAnnotations are added to one pod.
type PodAnnotations struct {
	// Index is the completion index that they suit best, in an indexed Job.
	Index       string
	Annotations map[string]string
}

// Of yields changes that are in memory, and already ordered by time.
func Of(changes []Change) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		for _, change := range changes {
			if !yield(change, nil) {
				return
			}
		}
	}
}
