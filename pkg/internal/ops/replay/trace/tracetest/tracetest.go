// Package tracetest shortens a trace for the tests of its formats.
package tracetest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

// Describe returns a line for each prerequisite, each change, the end and each warning. It fails if the changes are out of order.
func Describe(t testing.TB, read *trace.Trace) (lines []string) {
	t.Helper()
	for _, object := range read.Prerequisites {
		lines = append(lines, fmt.Sprintf("needs %s %s", object.GetKind(), object.GetName()))
	}
	var last time.Duration
	for change, err := range read.Changes {
		if err != nil || change.At < last {
			t.Fatalf("after %s comes %s: %v", last, change.At, err)
		}
		last, lines = change.At, append(lines, describe(change))
	}
	return slices.Concat(lines, []string{fmt.Sprint("ends at ", read.Length)}, read.Warnings)
}

func describe(change trace.Change) string {
	object := change.Object
	words := []string{change.At.String(), string(change.Action), cmp.Or(object.GetKind(), change.Resource.Resource), object.GetName()}
	for _, owner := range object.GetOwnerReferences() {
		words = append(words, "of", owner.Name)
	}
	if suspended, _, _ := unstructured.NestedBool(object.Object, "spec", "suspend"); suspended {
		words = append(words, "suspended")
	}
	if change.Patch != nil {
		words = append(words, string(change.Patch))
	}
	for pod := range trace.PodsOf(object.Object) {
		annotations, _, _ := unstructured.NestedStringMap(pod, "metadata", "annotations")
		words = append(words, settings(annotations)...)
	}
	for _, pod := range change.Pods {
		words = append(words, fmt.Sprint(settings(pod.Annotations))+pod.Index)
	}
	return strings.Join(words, " ")
}

func settings(annotations map[string]string) (words []string) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		words = append(words, strings.TrimPrefix(key, "kwokctl.dev/")+"="+annotations[key])
	}
	return words
}
