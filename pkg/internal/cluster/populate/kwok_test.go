package populate

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
)

func TestMarshalAsApplied(t *testing.T) {
	for name, test := range map[string]struct{ template, want string }{
		"small":                       {"a", `{"metadata":{"annotations":{"own":"kept"}},"spec":{"resourceRef":{"kind":""},"next":{"statusTemplate":"a"}}}`},
		"too large for an annotation": {strings.Repeat("a", 256<<10), ""},
	} {
		t.Run(name, func(t *testing.T) {
			source := &kwokv1alpha1.Stage{Spec: kwokv1alpha1.StageSpec{Next: &kwokv1alpha1.Next{StatusTemplate: test.template}}}
			source.Annotations = map[string]string{"own": "kept", corev1.LastAppliedConfigAnnotation: "stale"}
			var got kwokv1alpha1.Stage
			text, err := marshalAsApplied(source)
			if err == nil {
				err = json.Unmarshal(text, &got)
			}
			if record := got.Annotations[corev1.LastAppliedConfigAnnotation]; err != nil || record != test.want || got.Annotations["own"] != "kept" {
				t.Errorf("got the annotations %.300q, %v; want the record %s", got.Annotations, err, test.want)
			}
		})
	}
}
