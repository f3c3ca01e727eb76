package config_test

import (
	"strings"
	"testing"
)

func TestInvalidMetricsAreRefused(t *testing.T) {
	at := func(path string) string { return "kind: Metric\nspec: {path: '" + path + "'}" }
	series := func(text string) string { return "kind: Metric\nspec: {path: /metrics/a, metrics: [" + text + "]}" }
	for document, want := range map[string]string{
		at("/stats"):         "Metric m: spec.path: want a path under /metrics",
		at("/metrics/"):      "Metric m: spec.path: want a path under /metrics",
		at("/metrics/{pod}"): "Metric m: spec.path: want a plain path",

		series("{name: a-b, kind: gauge, value: '1'}"):                                        "spec.metrics[0].name: want letters",
		series("{name: a, kind: summary, value: '1'}"):                                        "spec.metrics[0].kind: want gauge",
		series("{name: a, kind: gauge, value: '1'}, {name: a, kind: counter, value: '1'}"):    "spec.metrics[1].kind: an earlier entry makes a a gauge",
		series("{name: a, kind: gauge, dimension: zone, value: '1'}"):                         "spec.metrics[0].dimension: want node",
		series("{name: a, kind: gauge}"):                                                      "spec.metrics[0].value: give an expression",
		series("{name: a, kind: gauge, value: 'pod.SinceSecond()'}"):                          "spec.metrics[0].value: CEL: 1:1: undeclared reference to 'pod'",
		series("{name: a, kind: gauge, value: node.metadata.name}"):                           "spec.metrics[0].value: CEL: the result is string",
		series("{name: a, kind: gauge, value: '1', labels: [{name: l, value: '1'}]}"):         "labels[0].value: CEL: the result is int",
		series("{name: a, kind: gauge, value: '1', labels: [{name: __l, value: '1'}]}"):       "labels[0].name: want letters",
		series("{name: a, kind: gauge, value: '1', buckets: [{le: 1, value: '1'}]}"):          "buckets: only a histogram",
		series("{name: a, kind: histogram, labels: [{name: le, value: node.kind}]}"):          "labels[0].name: le is taken",
		series("{name: a, kind: histogram, buckets: [{le: 1, value: 1}, {le: 1, value: 1}]}"): "buckets[1].le: want a number",

		"kind: ResourceUsage\nspec: {usages: [{usage: {cpu: {}}}]}":                            "ResourceUsage m: spec.usages[0].usage.cpu: give a value or an expression",
		"kind: ResourceUsage\nspec: {usages: [{usage: {cpu: {value: '1e-999999999'}}}]}":       `spec.usages[0].usage.cpu: "1e-999999999" is not a quantity`,
		"kind: ClusterResourceUsage\nspec: {usages: [{usage: {cpu: {expression: pod.spek}}}]}": "ClusterResourceUsage m: spec.usages[0].usage.cpu: CEL: 1:4: undefined field 'spek'",
	} {
		t.Run(want, func(t *testing.T) {
			enterTempDir(t)
			_, err := input{files: []string{"metadata: {name: m}\n" + document}}.load(t)
			if err == nil || !strings.HasPrefix(err.Error(), "a.yaml") || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
