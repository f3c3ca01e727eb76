package trace

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	// RunTimeAnnotation says how long a pod's containers run. With a dot and a name appended, it is for one container.
	RunTimeAnnotation = "kwokctl.dev/run-time"
	// Forever is the run time of a pod that does not end.
	Forever = "forever"
)

// PodsOf yields the object if it is a pod, and otherwise its pod templates, whatever its kind.
func PodsOf(object map[string]any) iter.Seq[map[string]any] {
	return func(yield func(map[string]any) bool) { findPods(object, yield) }
}

func findPods(value any, yield func(map[string]any) bool) bool {
	var children iter.Seq[any]
	switch value := value.(type) {
	case map[string]any:
		if spec, _ := value["spec"].(map[string]any); spec["containers"] != nil {
			return yield(value)
		}
		children = maps.Values(value)
	case []any:
		children = slices.Values(value)
	default:
		return true
	}
	for child := range children {
		if !findPods(child, yield) {
			return false
		}
	}
	return true
}

// RunTime returns the run-time annotation of a pod or a pod template.
func RunTime(pod map[string]any) (text string, set bool) {
	text, set, _ = unstructured.NestedString(pod, "metadata", "annotations", RunTimeAnnotation)
	return text, set
}

// SetRunTime sets that annotation.
func SetRunTime(pod map[string]any, text string) {
	// It fails only for metadata that the API server will refuse too.
	_ = unstructured.SetNestedField(pod, text, "metadata", "annotations", RunTimeAnnotation)
}
