package snapshot

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

func TestPlaceholderFitsTheSchema(t *testing.T) {
	const secret = "https://Hook7.test"
	for constraint, want := range map[string]string{
		`maxLength: 20`:        "REDACTED",
		`pattern: "^https://"`: "https://Aaaa0.aaaa",
		`x-kubernetes-validations: [{rule: "size(self) > 10"}]`: "https://Aaaa0.aaaa",
		`enum: ["` + secret + `"]`:                              secret,
		`pattern: "test$"`:                                      "",
	} {
		t.Run(constraint, func(t *testing.T) {
			var schema apiextensionsv1.JSONSchemaProps
			if err := yaml.Unmarshal([]byte("{type: object, properties: {url: {type: string, "+constraint+"}}}"), &schema); err != nil {
				t.Fatal(err)
			}
			check, err := newSchemaCheck(t.Context(), &schema)
			if err != nil {
				t.Fatal(err)
			}
			object := &unstructured.Unstructured{Object: fields{"url": secret}}
			_, err = putPlaceholder(object, dump.NewMask([]string{secret}).Copies(object.Object)[0], check)
			if want == "" && (err == nil || !strings.Contains(err.Error(), "in url, where its schema accepts no placeholder")) {
				t.Errorf("got %v", err)
			}
			if want != "" && (err != nil || object.Object["url"] != want) {
				t.Errorf("got %v and %v, want %s", object.Object, err, want)
			}
		})
	}
}
