package replay

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

// scale returns the change as it is at that speed.
func scale(change trace.Change, speed float64) trace.Change {
	if speed == 1 {
		return change
	}
	change.At, change.Object = scaled(change.At, speed), change.Object.DeepCopy()
	for pod := range trace.PodsOf(change.Object.Object) {
		found, _, _ := unstructured.NestedFieldNoCopy(pod, "metadata", "annotations")
		annotations, _ := found.(map[string]any)
		for key := range annotations {
			if key == trace.RunTimeAnnotation || strings.HasPrefix(key, trace.RunTimeAnnotation+".") {
				scaleDelay(annotations, key, speed)
			}
		}
	}
	change.Pods = slices.Clone(change.Pods)
	for i, pod := range change.Pods {
		change.Pods[i].Annotations = maps.Clone(pod.Annotations)
		change.Pods[i].Annotations[trace.RunTimeAnnotation] = scaledDelay(pod.Annotations[trace.RunTimeAnnotation], speed)
	}
	if change.Object.GetAPIVersion() == v1alpha1.APIVersion && change.Object.GetKind() == v1alpha1.PodRuleKind {
		spec, _ := change.Object.Object["spec"].(map[string]any)
		scaleDelay(spec, "runTime", speed)
	}
	return change
}

func scaled(duration time.Duration, speed float64) time.Duration {
	return time.Duration(min(float64(duration)/speed, math.MaxInt64/2))
}

func scaleDelay(values map[string]any, key string, speed float64) {
	if text, set := values[key].(string); set {
		values[key] = scaledDelay(text, speed)
	}
}

// scaledDelay scales a duration or a range of them, and leaves any other value as it is.
func scaledDelay(text string, speed float64) string {
	bounds := strings.Split(text, "..")
	for i, bound := range bounds {
		duration, err := time.ParseDuration(bound)
		if err != nil {
			return text
		}
		bounds[i] = scaled(duration, speed).Round(time.Millisecond).String()
	}
	return strings.Join(bounds, "..")
}
