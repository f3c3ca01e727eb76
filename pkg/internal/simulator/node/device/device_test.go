package device

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

func nodeWith(name, key, value string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{key: value}}}
}

func TestBadAnnotations(t *testing.T) {
	for fields, want := range map[string]string{
		`"count":0`:                                     "count 0",
		`"count":1,"colour":1`:                          `unknown field "[0].colour"`,
		`"count":1,"attributes":{"a":1.5}`:              "1.5 is not a string",
		`"count":1,"attributes":{"a":null}`:             "no value",
		`"count":1,"attributes":{"a":{"version":"12"}}`: "{version: 1.2.3}",
		`"count":1,"attributes":{"a-b":true}`:           "underscores",
		`"count":1,"capacity":{"memory":-1}`:            "negative",
	} {
		t.Run(fields, func(t *testing.T) {
			got, err := wantedSlices(nodeWith("n", v1alpha1.DevicesAnnotation, `[{"driver":"a.io",`+fields+`}]`), nil)
			if len(got) > 0 || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %d slices and error %v, want %q", len(got), err, want)
			}
		})
	}
}

func TestLongNamesStayValid(t *testing.T) {
	long := strings.Repeat("a.", 126) + "a"
	key, value, err := Annotation("rule."+long, []v1alpha1.Device{{Driver: strings.Repeat("d", 63), Count: 1}})
	if err != nil {
		t.Fatal(err)
	}
	got, err := wantedSlices(nodeWith(long, key, value), nil)
	if err != nil {
		t.Fatal(err)
	}
	pool := got[0].Spec.Pool.Name
	for _, faults := range [][]string{
		validation.IsQualifiedName(key), validation.IsDNS1123Subdomain(got[0].Name),
		validation.IsDNS1123Label(got[0].Spec.Devices[0].Name), validation.IsDNS1123Subdomain(strings.ReplaceAll(pool, "/", ".")),
	} {
		if len(faults) > 0 {
			t.Error(faults)
		}
	}
}

func TestPoolGenerations(t *testing.T) {
	publish := func(count int, existing ...*resourcev1.ResourceSlice) []*resourcev1.ResourceSlice {
		got, err := wantedSlices(nodeWith("n", v1alpha1.DevicesAnnotation, fmt.Sprintf(`[{"driver":"gpu.io","count":%d}]`, count)), existing)
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	first := publish(129)
	second := publish(130, first...)
	for name, test := range map[string]struct {
		got  []*resourcev1.ResourceSlice
		want []string
	}{
		"split at the limit": {first, []string{"gpu-0+128 of 2 at 1", "gpu-128+1 of 2 at 1"}},
		"at rest":            {publish(129, first...), []string{"gpu-0+128 of 2 at 1", "gpu-128+1 of 2 at 1"}},
		"grown":              {second, []string{"gpu-0+128 of 2 at 2", "gpu-128+2 of 2 at 2"}},
		"half written":       {publish(130, second[0], first[1]), []string{"gpu-0+128 of 2 at 2", "gpu-128+2 of 2 at 2"}},
		"shrunk":             {publish(128, second...), []string{"gpu-0+128 of 1 at 3"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, slice := range test.got {
				spec := slice.Spec
				got = append(got, fmt.Sprintf("%s+%d of %d at %d", spec.Devices[0].Name, len(spec.Devices), spec.Pool.ResourceSliceCount, spec.Pool.Generation))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
