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
				manifest("apps/v1", "Deployment", "name: web"),
				manifest("v1", "Pod", "name: pod"),
				manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", "name: group"),
				manifest("v1", "Secret", "name: token"),
				manifest("v1", "ServiceAccount", "name: account"),
				manifest("rbac.authorization.k8s.io/v1", "Role", "name: role"),
				manifest("scheduling.k8s.io/v1", "PriorityClass", "name: class"),
				manifest("v1", "Namespace", "name: space"),
				manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: crd"),
			},
			want: []string{"crd", "space", "account role class", "group token", "web pod", "hook api"},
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
