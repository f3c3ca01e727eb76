package acceptance

import (
	"log/slog"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

func TestConditionIsWrittenOnce(t *testing.T) {
	for document, want := range map[string]string{
		"kind: Metric\nspec: {path: /metrics/a, metrics: [{name: a, kind: histogram, buckets: [{le: 1, value: '1'}]}]}": "status: \"True\"",
		"kind: Metric\nspec: {path: /stats}": "message: 'spec.path: ",
		"kind: ClusterResourceUsage\nspec: {usages: [{usage: {cpu: {value: 0.5}, gpu: {value: 2}}}]}": "status: \"True\"",
		"kind: ResourceUsage\nspec: {usages: [{usage: {cpu: {value: much}}}]}":                        "message: 'spec.usages[0].usage.cpu: ",
	} {
		t.Run(document, func(t *testing.T) {
			object := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte("apiVersion: "+v1alpha1.APIVersion+"\nmetadata: {name: a}\n"+document), object); err != nil {
				t.Fatal(err)
			}
			client := fake.NewSimpleDynamicClient(runtime.NewScheme(), object)
			c, err := NewController(client, kwokkind.Set{FromAPI: []string{v1alpha1.StageKind, object.GetKind()}}, slog.New(slog.DiscardHandler))
			if err != nil || len(c.validators) != 1 {
				t.Fatalf("got %v and %v", c, err)
			}
			for range 2 {
				if err := c.validators[0].informer.GetStore().Add(object); err != nil {
					t.Fatal(err)
				}
				if _, err := c.validators[0].sync(t.Context(), cache.MetaObjectToName(object)); err != nil || len(client.Actions()) != 1 {
					t.Fatalf("got %v after %v", err, client.Actions())
				}
				object = client.Actions()[0].(clienttesting.UpdateAction).GetObject().(*unstructured.Unstructured)
			}
			if status, err := yaml.Marshal(object.Object["status"]); err != nil || !strings.Contains(string(status), want) {
				t.Errorf("got %v and:\n%s", err, status)
			}
		})
	}
}
