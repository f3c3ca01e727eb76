package scope

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestCheckBody(t *testing.T) {
	for name, test := range map[string]struct {
		resource, body string
		isPatch        bool
		want           string
	}{
		"an object":                   {"podrules.kwokctl.dev", `{"spec": {"when": {"app": "a"}}}`, false, "spec.when: unknown field"},
		"a server-side apply":         {"podrules.kwokctl.dev", "kind: PodRule\nspec: {when: {app: a}}", true, "spec.when: unknown field"},
		"a merge patch":               {"noderules.kwokctl.dev", `{"spec": {"selecter": {}}}`, true, `one is "selector"`},
		"a JSON patch":                {"clusterexecs.kwok.x-k8s.io", `[{"op": "add", "path": "/spec/execs/-", "value": {"container": "a"}}]`, true, `one is "containers"`},
		"a JSON patch's path":         {"stages.kwok.x-k8s.io", `[{"op": "replace", "path": "/spec/selector/app", "value": "a"}]`, true, "spec.selector.app: unknown field"},
		"a good JSON patch":           {"stages.kwok.x-k8s.io", `[{"op": "add", "path": "/spec/selector/matchLabels/a~1b", "value": "a"}, {"op": "add"}]`, true, ""},
		"a patch that corrects":       {"podrules.kwokctl.dev", `{"spec": {"selector": {"app": null, "matchLabels": {"app": "a"}}}}`, true, ""},
		"a patch beside the selector": {"podrules.kwokctl.dev", `{"spec": {"extra": {"a": "b"}}}`, true, ""},
		"broken text":                 {"podrules.kwokctl.dev", `{"spec": `, false, ""},
		"another project's kind":      {"podrules.example.com", `{"spec": {"selecter": {}}}`, false, ""},
	} {
		err := CheckBody(schema.ParseGroupResource(test.resource), []byte(test.body), test.isPatch)
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v; want %q", name, err, test.want)
		}
	}
}
