package scale

import (
	"encoding/json"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\n"

func definition(name, parameters, template string) config.Resource {
	resource := config.Resource{Source: "file.yaml"}
	resource.Name, resource.Parameters, resource.Template = name, json.RawMessage(parameters), template
	return resource
}

func custom(parameters, template string, params ...string) Request {
	r := request("thing", params...)
	r.Definitions = []config.Resource{definition("thing", parameters, template)}
	return r
}

func TestCustomObject(t *testing.T) {
	t.Setenv("SCALE_TEST_OWNER", "alice")
	j, err := Prepare(t.Context(), custom(`{"size": 1000000, "id": 9007199254740993, "range": "10.0.0.1/24", "step": 2}`, configMap+`
metadata:
  name: other
  namespace: {{ or Namespace "team" }}
  labels: {kwok.x-k8s.io/kwokctl-scale: other, app: {{ Name }}}
data:
  numbers: {{ .size }} {{ .id }} {{ Index }} {{ .added }}
  where: {{ Namespace }}
  owner: {{ env "SCALE_TEST_OWNER" }}
  ranges: {{ AddCIDR .range Index }} {{ AddCIDR "fd00::/64" (add Index 1) }}
  addresses: {{ AddIP "192.0.2.255" .step }} {{ AddIP "2001:db8::3" -1 }}
`, `.added=.size*3`))
	testutil.NoError(t, err)
	obj, err := j.object(257)
	testutil.NoError(t, err)
	data, err := json.Marshal(obj)
	testutil.NoError(t, err)
	equal(t, "object", parse[any](t, string(data)), parse[any](t, configMap+`
metadata:
  name: thing-000257
  namespace: team
  labels: {kwok.x-k8s.io/kwokctl-scale: thing, app: thing-000257}
data:
  numbers: 1000000 9007199254740993 257 3000000
  where: team
  owner: alice
  ranges: 10.1.1.0/24 fd00:0:0:102::/64
  addresses: 192.0.3.1 2001:db8::2
`))
}

func TestLastDefinitionReplacesBuiltin(t *testing.T) {
	r := request("node")
	r.Namespace = "given"
	r.Definitions = []config.Resource{definition("node", "", "{{"), definition("node", "", "---\n"+configMap+"metadata:\n")}
	equal(t, "object", example(t, r),
		`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"labels":{"kwok.x-k8s.io/kwokctl-scale":"node"},"name":"node-000000","namespace":"given"}}`)
}

func TestCustomRefuses(t *testing.T) {
	for name, tc := range map[string]struct{ template, want string }{
		"syntax":           {"{{ if }}", "file.yaml: KwokctlResource thing: template:1: "},
		"stage's function": {"{{ PodIP }}", `"PodIP" not defined`},
		"not YAML":         {"a: [", "output is not YAML"},
		"nothing":          {"# none", "not a whole object"},
		"two objects":      {configMap + "---\n" + configMap, "has 2 documents"},
		"a list":           {"- a", "not a whole object"},
		"no apiVersion":    {"kind: ConfigMap", "not a whole object"},
		"number as label":  {configMap + "metadata: {labels: {index: {{ Index }}}}", "has a number in metadata.labels"},
		"bad label":        {configMap + "metadata: {labels: {a: b c}}", `"b c"`},
		"bad namespace":    {configMap + "metadata: {namespace: A}", "metadata.namespace"},
		"changing kind":    {"apiVersion: v1\nkind: {{ if Index }}Secret{{ else }}Pod{{ end }}", "make the template give one kind"},
		"bad range":        {`{{ AddCIDR "10.0.0.0" 1 }}`, "want a range"},
		"bad address":      {`{{ AddIP "x" 1 }}`, "want an address"},
		"bad count":        {`{{ AddIP "::1" 1.5 }}`, "want a whole number"},
		"below zero":       {`{{ AddIP "0.0.0.1" -2 }}`, "leave its address family"},
		"last is too high": {configMap + `a: {{ AddCIDR "10.0.0.0/8" Index }}`, "299 steps from 10.0.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Prepare(t.Context(), custom("", tc.template))
			testutil.WantError(t, err, tc.want)
		})
	}
}
