package rule

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

func parse(t *testing.T, name, spec string) *v1alpha1.NodeRule {
	t.Helper()
	rule := &v1alpha1.NodeRule{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := yaml.UnmarshalStrict([]byte(spec), &rule.Spec); err != nil {
		t.Fatal(err)
	}
	return rule
}

func TestInvalidRulesSetNothing(t *testing.T) {
	for _, test := range []struct{ name, spec, want string }{
		{"selector", `selector: {matchExpressions: [{key: a, operator: Near}]}`, "spec.selector.matchExpressions[0].operator"},
		{"label", `labels: {"a b": c}`, "spec.labels"},
		{"annotation", `annotations: {"a b": c}`, "spec.annotations"},
		{"the record", `annotations: {kwokctl.dev/record: "{}"}`, "is reserved"},
		{"fault", `annotations: {kwokctl.dev/fault.outage: soon}`, `found "soon"`},
		{"size", "annotations: {a: " + strings.Repeat("x", maxAnnotationBytes) + "}", "may take 32768"},
		{"taint value", `taints: [{key: a, value: "b c", effect: NoSchedule}]`, "spec.taints[0]"},
		{"taint effect", `taints: [{key: a, effect: Never}]`, "spec.taints[0].effect"},
		{"taint twice", `taints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]`, "Duplicate"},
		{"negative", `capacity: {cpu: -1}`, "must not be negative"},
		{"half a device", `capacity: {x.io/gpu: 500m}`, "whole number"},
		{"device", `devices: [{driver: x.io, count: 1, attributes: {a: [1]}}]`, "spec.devices"},
	} {
		t.Run(test.name, func(t *testing.T) {
			set := Set{}.With(parse(t, "a", test.spec))
			if _, outcome := set.For(nil, 1000); len(outcome.matched) > 0 || !strings.Contains(fmt.Sprint(set.rules[0].problem), test.want) {
				t.Errorf("matched %v with problem %v, want %q", outcome.matched, set.rules[0].problem, test.want)
			}
		})
	}
}

func TestBootDelayAndDevicesAreAnnotations(t *testing.T) {
	fields, _ := Set{}.With(parse(t, "a", `{bootDelay: 30s, devices: [{driver: x.io, count: 2}]}`)).For(nil, 1000)
	if got, want := fmt.Sprint(fields.Annotations), `map[kwokctl.dev/boot-delay:30s kwokctl.dev/devices.rule.a:[{"driver":"x.io","count":2}]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStatus(t *testing.T) {
	old := Set{}.With(parse(t, "a", `{selector: {matchLabels: {row: seven}}, labels: {k: a, same: v}}`))
	set := old.With(parse(t, "b", `labels: {k: b, same: v}`))
	_, seven := set.For(map[string]string{"row": "seven"}, 1000)
	fields, other := set.For(nil, 1000)
	own := other.WithOverrides(fields, Fields{Labels: map[string]string{"k": "own", "same": "v"}})
	_, full := set.For(nil, 10)
	_, behind := old.For(nil, 1000)
	for _, test := range []struct {
		name    string
		in, out []Outcome
		rule    int
		want    string
	}{
		{"no nodes", nil, nil, 0, "0 Valid NoConflict Applied"},
		{"the winner", []Outcome{seven, other, behind}, nil, 0, "1 Valid NoConflict Applied"},
		{"the loser", []Outcome{seven, seven, other}, nil, 1, "3 Valid Overruled rule a decides label k Applied"},
		{"the conflict's node is gone", []Outcome{seven, other}, []Outcome{seven}, 1, "1 Valid NoConflict Applied"},
		{"a node has its own", []Outcome{own}, nil, 1, "1 Valid Overruled a node keeps its own label k Applied"},
		{"a node is full", []Outcome{other, full}, nil, 1, "2 Valid NoConflict NoRoom some nodes get nothing from this rule, " +
			"as its record would take their annotations past 256 KiB: shrink it, or the rules before it by name"},
		{"the full node is gone", []Outcome{other, full}, []Outcome{full}, 1, "1 Valid NoConflict Applied"},
		{"a node is behind", []Outcome{other, behind}, nil, 1, "1 Valid NoConflict Applying not every node has been written yet"},
	} {
		t.Run(test.name, func(t *testing.T) {
			tally := newTally()
			for _, outcome := range test.in {
				tally.add(outcome, 1)
			}
			for _, outcome := range test.out {
				tally.add(outcome, -1)
			}
			status := tally.status(set.rules[test.rule], v1alpha1.NodeRuleStatus{})
			got := fmt.Sprint(status.MatchedNodes)
			for _, condition := range status.Conditions {
				got = strings.TrimSpace(got + " " + condition.Reason + " " + condition.Message)
			}
			if got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
