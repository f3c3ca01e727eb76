package config_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestUnknownFieldsThatWouldWidenAreErrors(t *testing.T) {
	for _, test := range []struct{ kind, body, field, nearest string }{
		{"PodRule", "spec: {selector: {app: flaky}, exitCode: 1}", "spec.selector.app", "matchLabels"},
		{"PodRule", "spec: {selector: {matchExpressions: [{key: a, operator: Exists, value: [b]}]}}", "spec.selector.matchExpressions[0].value", "values"},
		{"PodRule", "spec: {selector: {namespaces: [a]}}", "spec.selector.namespaces", "spec.namespaces"},
		{"PodRule", "spec: {selecter: {matchLabels: {app: flaky}}, images: [a]}", "spec.selecter", "selector"},
		{"PodRule", "spec: {Selector: {}}", "spec.Selector", "selector"},
		{"PodRule", "spec: {podSelector: app=a}", "spec.podSelector", "selector"},
		{"PodRule", "spec: {matchLabels: {app: a}}", "spec.matchLabels", "spec.selector.matchLabels"},
		{"PodRule", "spec: {selector: null, app: flaky}", "spec.app", "selector"},
		{"PodRule", "spec: {when: {app: flaky}}", "spec.when", "selector"},
		{"PodRule", "spec: {namespace: a}", "spec.namespace", "namespaces"},
		{"PodRule", "spec: {image: a}", "spec.image", "images"},
		{"PodRule", "spec: {failurePercnt: 5}", "spec.failurePercnt", "failurePercent"},
		{"PodRule", "spec: {failureRate: 5, exitCode: 1}", "spec.failureRate", "failurePercent"},
		{"PodRule", "spec: {percent: 5, exitCode: 1}", "spec.percent", "failurePercent"},
		{"PodRule", "spec: {ns: a, exitCode: 1}", "spec.ns", "namespaces"},
		{"PodRule", "spec: {app: flaky, exitCode: 1}", "spec.app", "selector"},
		{"PodRule", "spec: {namespaces: [a], filter: {app: flaky}}", "spec.filter", "selector"},
		{"NodeRule", "spec: {fleet: a}", "spec.fleet", "selector"},
		{"ClusterExec", "spec: {execs: [{name: a, local: {}}]}", "spec.execs[0].name", "containers"},
		{"ClusterPortForward", "spec: {forwards: [{localPort: 80, command: [cat]}]}", "spec.forwards[0].localPort", "ports"},
		{"PodRule", "selector: {matchLabels: {app: a}}\nspec: {exitCode: 1}", "selector", "spec.selector"},
		{"NodeRule", "spec: {selector: {matchLabel: {a: b}}}", "spec.selector.matchLabel", "matchLabels"},
		{"NodeRule", "spec: {nodeSelector: {a: b}}", "spec.nodeSelector", "selector"},
		{"NodeRule", "spec: {nodeName: a}", "spec.nodeName", "selector"},
		{"Stage", "spec: {resourceRef: {kind: Pod}, selector: {matchAnnotation: {a: b}}}", "spec.selector.matchAnnotation", "matchAnnotations"},
		{"Stage", "spec: {resourceRef: {kind: Pod}, selector: {}, matchExpressions: []}", "spec.matchExpressions", "spec.selector.matchExpressions"},
		{"Stage", "spec: {resourceRef: {kind: Node, apiGrop: longhorn.io/v1}}", "spec.resourceRef.apiGrop", "apiGroup"},
		{"ClusterExec", "spec: {selector: {matchNamespace: [tools]}, execs: [{local: {}}]}", "spec.selector.matchNamespace", "matchNamespaces"},
		{"ClusterExec", "spec: {execs: [{local: {}, selector: {}}]}", "spec.execs[0].selector", "spec.selector"},
		{"ClusterExec", "spec: {execs: [{local: {containers: [a]}}]}", "spec.execs[0].local.containers", "spec.execs.containers"},
		{"ClusterLogs", "spec: {selector: {matchLabels: {a: b}}}", "spec.selector.matchLabels", "matchNames"},
		{"ClusterAttach", "spec: {namespaces: [a], attaches: [{}]}", "spec.namespaces", "spec.selector.matchNamespaces"},
		{"ClusterPortForward", "spec: {forwards: [{port: 80, command: [cat]}]}", "spec.forwards[0].port", "ports"},
		{"ClusterResourceUsage", "spec: {usages: [{container: a}]}", "spec.usages[0].container", "containers"},
		{"Logs", "metadata: {name: a}\nspec: {logs: [{containerNames: [a]}]}", "spec.logs[0].containerNames", "containers"},
		{"Exec", "metadata: {name: a, namespce: b}", "metadata.namespce", "namespace"},
		{"KwokConfiguration", "options: {manageNodesWithLabelSelecter: a=b}", "options.manageNodesWithLabelSelecter", "manageNodesWithLabelSelector"},
		{"KwokConfiguration", "options: {disregardStatusWithLabel: a=b}", "options.disregardStatusWithLabel", "disregardStatusWithLabelSelector"},
		{"KwokConfiguration", "manageSingleNode: a", "manageSingleNode", "options.manageSingleNode"},
		{"KwokConfiguration", "spec: {manageSingleNode: a}", "spec", "options.manageSingleNode"},
	} {
		t.Run(test.kind+" "+test.field, func(t *testing.T) {
			enterTempDir(t)
			_, err := input{files: []string{"kind: " + test.kind + "\n" + test.body}}.load(t)
			if err == nil || !strings.Contains(err.Error(), ": "+test.field+": unknown field") || !strings.Contains(err.Error(), fmt.Sprintf("one is %q", test.nearest)) {
				t.Errorf("got %v; want an error that names %s and %s", err, test.field, test.nearest)
			}
		})
	}
}

func TestANodeSelectorInTheWrongKindIsAnError(t *testing.T) {
	enterTempDir(t)
	if _, err := (input{files: withOptions("manageSingleNode: a")}).load(t); err == nil || !strings.Contains(err.Error(), "move it to the options of a KwokConfiguration") {
		t.Errorf("got %v; want an error that names the kind", err)
	}
}

func TestOtherUnknownFieldsWarn(t *testing.T) {
	for _, text := range []string{
		"PodRule\nspec: {exitCod: 1}",
		"PodRule\nspec: {imagePullFailur: true}",
		"PodRule\nspec: {colour: blue}",
		"PodRule\nspec: {usages: {cpu: 1}}",
		"PodRule\nspec: {namespaces: [a], extra: {a: b}}",
		"NodeRule\nspec: {label: {a: b}}",
		"NodeFleet\nspec: {replica: 3}",
		"NodeFleet\nspec: {zone: a}",
		"PodRule\nspec: {duration: 3s}",
		"Stage\nspec: {resourceRef: {kind: Pod}, selector: {}, delete: true}",
		"Stage\nspec: {resourceRef: {kind: Pod}, selector: {}, next: {event: {type: Normal, reason: A, namespace: a}}}",
		"Stage\nspec: {resourceRef: {kind: Pod}, selector: {}, delay: {durationFrom: {expression: a}}}",
		"ClusterExec\nspec: {execs: [{local: {}, command: [/bin/sh]}]}",
		"ClusterExec\nspec: {execs: [{local: {}}], envs: []}",
		"ClusterLogs\nspec: {logs: [{logsFile: a, folow: true}]}",
		"ClusterLogs\nlabels: {a: b}",
		"KwokConfiguration\noptions: {enableStageForRefs: [node], enableCNI: true, nodeLeaseDuration: 4}",
	} {
		t.Run(text, func(t *testing.T) {
			enterTempDir(t)
			loaded := input{files: []string{"kind: " + text}}.mustLoad(t)
			if !strings.Contains(strings.Join(loaded.Warnings, "\n"), "unknown field is ignored") {
				t.Errorf("got the warnings %q; want one of an unknown field", loaded.Warnings)
			}
		})
	}
}
