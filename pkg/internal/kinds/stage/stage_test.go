package stage

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
)

const (
	pod = `
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {app: web}
  annotations: {weight: "0x10", delay: 1m30s, at: "2030-01-01T00:00:10Z", blank: "", junk: x}
  finalizers: [a, b]
spec: {nodeName: n1, priority: 3, hostNetwork: true, containers: [{name: app, image: nginx}]}
status: {phase: Pending, conditions: [{type: Ready, status: "False"}, {type: PodScheduled, status: "True"}]}`
	widget    = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 2, parts: [a], enabled: false}}`
	forWidget = "resourceRef: {apiGroup: example.com/v1, kind: Widget}\n"
)

// compile takes a spec, which is for pods unless it says otherwise.
func compile(t testing.TB, spec string) (*Stage, error) {
	t.Helper()
	if !strings.Contains(spec, "resourceRef") {
		spec = "resourceRef: {kind: Pod}\n" + spec
	}
	source := &v1alpha1.Stage{}
	source.Name = "s"
	if err := yaml.UnmarshalStrict([]byte(spec), &source.Spec); err != nil {
		t.Fatal(err)
	}
	return Compile(source, Options{})
}

func mustCompile(t testing.TB, spec string) *Stage {
	t.Helper()
	s, err := compile(t, spec)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func objectFor(t testing.TB, s *Stage) *Object {
	t.Helper()
	text := map[string]string{"Pod": pod, "Widget": widget, "Node": "{apiVersion: v1, kind: Node}"}[s.Kind.Kind]
	source := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), source); err != nil {
		t.Fatal(err)
	}
	object, err := NewObject(source)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func expressions(entries string) string { return "selector: {matchExpressions: [" + entries + "]}" }

func TestErrorsNameTheirField(t *testing.T) {
	for _, test := range []struct{ spec, want string }{
		{"resourceRef: {}", "spec.resourceRef.kind: it is missing"},
		{"resourceRef: {kind: Deployment}", `spec.resourceRef.kind: v1 has no kind "Deployment"`},
		{"resourceRef: {apiGroup: apps, kind: Deployment}", `spec.resourceRef.apiGroup: "apps" is not a whole apiVersion`},
		{expressions("{}"), "spec.selector.matchExpressions[0]: it is empty"},
		{expressions("{key: '.[', operator: Exists}"), "spec.selector.matchExpressions[0].key: jq:"},
		{expressions("{jq: {key: ., operator: Is}}"), "spec.selector.matchExpressions[0].jq.operator: unknown"},
		{expressions("{key: ., operator: In}"), "spec.selector.matchExpressions[0].values: In needs"},
		{expressions("{key: ., operator: Exists, values: [a]}"), "spec.selector.matchExpressions[0].values: Exists takes no"},
		{expressions("{cel: {expression: self.spec.nodeName}}"), "spec.selector.matchExpressions[0].cel.expression: CEL: the result is string"},
		{"weight: -1", "spec.weight: it is negative"},
		{"weightFrom: {cel: {expression: self.nope}}", "spec.weightFrom.cel.expression: CEL: 1:5: undefined field"},
		{"delay: {jitterDurationFrom: {expressionFrom: nope}}", "spec.delay.jitterDurationFrom.expressionFrom: jq:"},
		{"next: {event: {type: Info}}", "spec.next.event.type: unknown"},
		{"next: {statusTemplate: '{{ NodePort }}'}", `spec.next.statusTemplate: template:1: function "NodePort" not defined`},
		{"next: {patches: [{template: '{{ env `A` }}'}]}", `spec.next.patches[0].template: function "env"`},
		{forWidget + "steps: [{patch: {template: '{{ NodeIP }}'}}]", "spec.steps[0].patch.template:"},
		{"steps: [{}, {patch: {type: apply}}]", "spec.steps[1].patch.type: unknown type \"apply\"; use json, merge or strategic\nspec.steps[1].patch.template: it is empty"},
		{"steps: [{apply: {type: json, template: a}}]", "spec.steps[0].apply.type: unknown"},
	} {
		if _, err := compile(t, test.spec); err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%s: got %v; want %s", test.spec, err, test.want)
		}
	}
}

func TestSelectors(t *testing.T) {
	for _, test := range []struct {
		spec, whyNot string
		fails        bool
	}{
		{spec: "selector: {}"},
		{spec: "", whyNot: "spec.selector: it is missing"},
		{spec: "selector: {matchLabels: {app: web}, matchAnnotations: {blank: ''}}"},
		{spec: "selector: {matchLabels: {app: db}}", whyNot: `matchLabels: app is "web"; want "db"`},
		{spec: "selector: {matchAnnotations: {other: ''}}", whyNot: "other is not set"},
		{spec: expressions("{key: '.status.conditions.[].type', operator: In, values: [x, PodScheduled]}")},
		{spec: expressions("{key: .spec.priority, operator: In, values: [3]}, {key: .spec.hostNetwork, operator: In, values: [true]}")},
		{spec: expressions("{jq: {key: '.spec.containers | length', operator: In, values: ['1']}}, {key: .kind, operator: In, values: [Pod]}")},
		{spec: expressions("{key: .status.phase, operator: NotIn, values: [Pending]}"), whyNot: "[0]: `.status.phase` gives \"Pending\"; want NotIn [\"Pending\"]"},
		{spec: expressions("{key: '.kind, .spec.volumes[]', operator: NotIn, values: [Pod]}")},
		{spec: expressions("{key: '.spec.volumes[]', operator: Exists}"), whyNot: "gives nothing (cannot iterate"},
		{spec: expressions("{key: .metadata.deletionTimestamp, operator: DoesNotExist}")},
		{spec: expressions("{key: 'def f: f; f', operator: DoesNotExist}"), whyNot: "past the limit", fails: true},
		{spec: expressions("{cel: {expression: 'self.status.podIP == \"\" && self.kind == \"Pod\"'}}")},
		{spec: expressions("{cel: {expression: self.spec.priority > 3}}"), whyNot: "`self.spec.priority > 3` is false"},
		{spec: forWidget + expressions("{key: .spec.enabled, operator: Exists}, {cel: {expression: self.spec.size == 2}}")},
		{spec: forWidget + expressions(`{key: .spec.parts, operator: In, values: ['["a"]', a]}`), whyNot: `gives ["a"]`},
		{spec: forWidget + expressions("{cel: {expression: self.status.ok}}"), whyNot: "no such key", fails: true},
		{spec: forWidget + expressions("{cel: {expression: self.spec.size}}"), whyNot: "must give bool", fails: true},
		{spec: forWidget + expressions("{cel: {expression: self.status.ok}}, {key: .status, operator: Exists}"), whyNot: "[1]: `.status` gives nothing"},
	} {
		s := mustCompile(t, test.spec)
		object := objectFor(t, s)
		if matches, err := s.Matches(object); matches != (test.whyNot == "") || (err != nil) != test.fails {
			t.Errorf("%s: got %v, %v", test.spec, matches, err)
		}
		if got := s.WhyNot(object); !strings.Contains(got, test.whyNot) || (got == "") != (test.whyNot == "") {
			t.Errorf("%s: got the reason %q; want %q", test.spec, got, test.whyNot)
		}
	}
}

func TestWeight(t *testing.T) {
	for source, want := range map[string]int64{
		"expressionFrom: .metadata.annotations.weight":        16,
		"expressionFrom: .metadata.annotations.missing":       7,
		"expressionFrom: '.spec.volumes[]'":                   7,
		"expressionFrom: .metadata.annotations.blank":         InvalidWeight,
		"expressionFrom: .metadata.annotations.junk":          InvalidWeight,
		"expressionFrom: '-5'":                                InvalidWeight,
		"expressionFrom: 2.9":                                 2,
		"expressionFrom: '1e100'":                             1 << 62,
		"jq: {expression: .spec.priority}, expressionFrom: .": 3,
		"cel: {expression: 'true'}, jq: {expression: '5'}":    1,
	} {
		s := mustCompile(t, "weight: 7\nweightFrom: {"+source+"}")
		if got, err := s.Weight(objectFor(t, s)); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", source, got, err, want)
		}
	}
}

func TestDelay(t *testing.T) {
	const static = "durationMilliseconds: 1000, jitterDurationMilliseconds: 5000, "
	annotation := func(name string) string { return "{expressionFrom: .metadata.annotations." + name + "}" }
	for delay, want := range map[string]string{
		"":                                     "0s 0s",
		static:                                 "1s 5s",
		"durationMilliseconds: -1":             "0s 0s",
		"jitterDurationMilliseconds: 2000":     "0s 2s",
		"durationFrom: " + annotation("delay"): "1m30s 1m30s",
		"durationFrom: " + annotation("at"):    "10s 10s",
		static + "durationFrom: " + annotation("delay"):                                                   "5s 5s",
		static + "durationFrom: " + annotation("blank"):                                                   "0s 0s",
		static + "durationFrom: " + annotation("junk"):                                                    "1s 5s",
		static + "jitterDurationFrom: " + annotation("blank"):                                             "1s 1s",
		static + "durationFrom: {expressionFrom: '3'}":                                                    "1s 5s",
		static + "jitterDurationFrom: {expressionFrom: '\"2020-01-01T00:00:00Z\"'}":                       "0s 0s",
		"durationFrom: {cel: {expression: '2000'}}, jitterDurationFrom: {cel: {expression: '\"3s\"'}}":    "2µs 3s",
		"durationFrom: {cel: {expression: 'timestamp(self.metadata.annotations.at) + duration(\"1s\")'}}": "11s 11s",
	} {
		s := mustCompile(t, "delay: {"+delay+"}")
		minDelay, maxDelay, err := s.Delay(objectFor(t, s), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
		if got := fmt.Sprint(minDelay, maxDelay); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", delay, got, err, want)
		}
	}
}

func TestChances(t *testing.T) {
	for want, weights := range map[string][]int64{
		"[1]":             {InvalidWeight},
		"[0.25 0 0 0.75]": {1, 0, InvalidWeight, 3},
		"[0.5 0 0.5]":     {0, InvalidWeight, 0},
		"[0.5 0.5]":       {InvalidWeight, InvalidWeight},
		"[0 0.5 0.5]":     {0, math.MaxInt64, math.MaxInt64},
	} {
		if got := fmt.Sprint(Chances(weights)); got != want {
			t.Errorf("%v: got %s; want %s", weights, got, want)
		}
	}
}

func TestChooseDrawsByWeightAndSkipsAFailure(t *testing.T) {
	idle := mustCompile(t, "selector: {}\nweight: 3\nnext: {}\ndelay: {durationMilliseconds: 1000, jitterDurationMilliseconds: 3000}")
	stages := []*Stage{
		mustCompile(t, "weight: 99\n"+expressions("{cel: {expression: 'self.metadata.labels.nope == \"\"'}}")),
		idle,
		mustCompile(t, "selector: {}\nweight: 1\nnext: {delete: true}"),
		mustCompile(t, "selector: {}"),
	}
	object, random := objectFor(t, idle), rand.New(rand.NewPCG(1, 2))
	wins := map[*Stage]int{}
	var total time.Duration
	for range 2000 {
		choice, err := Choose(stages, object, time.Now(), random.Float64)
		if err == nil || !strings.HasPrefix(err.Error(), "stage s: spec.selector.matchExpressions[0]") {
			t.Fatalf("got %v; want the failed expression", err)
		}
		wins[choice.Stage]++
		total += choice.Delay
	}
	if len(wins) != 2 || wins[idle] < 1400 || wins[idle] > 1600 || wins[idle]+wins[stages[2]] != 2000 {
		t.Fatalf("got %d and %d wins of %d stages; want about 1500 and 500", wins[idle], wins[stages[2]], len(wins))
	}
	if mean := total / time.Duration(wins[idle]); (mean - 2*time.Second).Abs() > 100*time.Millisecond {
		t.Errorf("the mean delay is %s; want about 2s", mean)
	}
}
