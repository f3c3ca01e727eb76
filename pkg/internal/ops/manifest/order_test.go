package manifest

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTiers(t *testing.T) {
	for name, tc := range map[string]struct{ texts, want []string }{
		"each after what it needs": {
			texts: []string{
				manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "name: hook"),
				manifest("apiregistration.k8s.io/v1", "APIService", "name: api"),
				"{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa}, spec: {scaleTargetRef: {name: web}}}",
				manifest("apps/v1", "Deployment", "name: web"),
				manifest("v1", "PersistentVolumeClaim", "name: claim"),
				manifest("v1", "PersistentVolume", "name: volume"),
				manifest("v1", "Pod", "name: pod"),
				manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", "name: group"),
				manifest("v1", "Secret", "name: token"),
				manifest("v1", "ServiceAccount", "name: account"),
				manifest("rbac.authorization.k8s.io/v1", "Role", "name: role"),
				manifest("scheduling.k8s.io/v1", "PriorityClass", "name: class"),
				manifest("v1", "Namespace", "name: space"),
				manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: crd"),
			},
			want: []string{"crd", "space", "volume account role class", "claim group token", "web pod", "hpa", "hook api"},
		},
		"a custom kind with a known name": {
			texts: []string{manifest("a.invalid/v1", "Namespace", "name: custom"), manifest("v1", "ServiceAccount", "name: account")},
			want:  []string{"account", "custom"},
		},
		"the same object again": {
			texts: []string{
				manifest("v1", "Secret", "name: a"), manifest("v1", "Secret", "name: a, namespace: default"),
				manifest("v1", "Secret", "name: a, namespace: other"), manifest("v1", "Pod", "name: pod"),
			},
			want: []string{"a a", "a", "pod"},
		},
		"generated names differ": {
			texts: []string{manifest("v1", "Pod", "generateName: a-"), manifest("v1", "Pod", "generateName: a-")},
			want:  []string{"a- a-"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			bundle, err := FromText("texts", tc.texts)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, tier := range tiers(bundle.objects) {
				got = append(got, names(tier))
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Fatal(diff)
			}
		})
	}
}

func TestWhatAnEarlierPathNeedsMovesForward(t *testing.T) {
	crd := func(name, kind string) string {
		return "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: " + name + "}, spec: {group: a.invalid, names: {kind: " + kind + "}}}"
	}
	namespace := func(name string) string { return manifest("v1", "Namespace", "name: "+name) }
	var bundles []*Bundle
	for _, texts := range [][]string{
		{manifest("a.invalid/v1", "Used", "name: a, namespace: used"), manifest("v1", "Pod", "name: b, namespace: default")},
		{crd("useds", "Used"), crd("others", "Other"), namespace("used"), namespace("other"), namespace("default")},
		{namespace("used"), crd("others", "Other")},
	} {
		bundle, err := FromText("texts", texts)
		if err != nil {
			t.Fatal(err)
		}
		bundles = append(bundles, bundle)
	}
	moveNeededForward(bundles)
	for index, want := range []string{"a b useds used", "others other default", "used others"} {
		if got := names(bundles[index].objects); got != want {
			t.Errorf("bundle %d has %q, want %q", index, got, want)
		}
	}
}
