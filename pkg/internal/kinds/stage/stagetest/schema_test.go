package stagetest

import (
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

func TestSchemaWarnings(t *testing.T) {
	patch := func(patchType, data string) Action {
		return Action{Verb: stage.Patch, Type: patchType, Data: []byte(data)}
	}
	apply := func(data string) Action { return Action{Verb: stage.Apply, Type: "apply", Data: []byte(data)} }
	for name, test := range map[string]struct {
		action Action
		want   string
	}{
		"nulls":          {action: patch("merge", `{"status":{"phase":null,"startTime":null,"conditions":null}}`)},
		"directives":     {action: patch("strategic", `{"status":{"$setElementOrder/conditions":[],"podIPs":[{"$patch":"replace"}]}}`)},
		"operations":     {action: patch("json", `[{"op":"remove","path":"/status"}]`)},
		"a delete":       {action: Action{Verb: stage.Delete}},
		"a subresource":  {action: Action{Verb: stage.Patch, Subresource: "scale", Data: []byte(`{"spec":{"replicas":1}}`)}},
		"a custom kind":  {action: apply(`{"apiVersion":"example.test/v1","kind":"Pod","spec":1}`)},
		"unquoted":       {patch("merge", `{"status":{"reason":137}}`), "refuse its patch: status.reason takes text, not a number; pass it through Quote"},
		"quoted":         {patch("merge", `{"spec":{"priority":"1"}}`), "refuse its patch: spec.priority takes a whole number, not text"},
		"a missing time": {patch("merge", `{"status":{"startTime":"<no value>"}}`), `refuse its patch: parsing time "<no value>"`},
		"no root":        {patch("strategic", `{"phase":"Running"}`), `drop a part of its patch: unknown field "phase"`},
		"another kind":   {apply(`{"apiVersion":"v1","kind":"ConfigMap","data":["a"]}`), "refuse its apply: data takes an object, not a list"},
	} {
		t.Run(name, func(t *testing.T) {
			outcomes := []Outcome{{Name: "missed"}, {Name: "s", Matches: true, Match: &Match{Actions: []Action{test.action}}}}
			report := Report{Objects: []Object{{APIVersion: "v1", Kind: "Pod", Name: "web", Stages: outcomes}}}
			got := strings.Join(report.SchemaWarnings(), "\n")
			if test.want == "" && got != "" || test.want != "" && !strings.HasPrefix(got, "stage s on Pod web: the API server would "+test.want) {
				t.Errorf("got %q; want %q", got, test.want)
			}
		})
	}
}
