package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/rewrite"
)

func rewritten(t *testing.T) func(rewrite.Result, error) string {
	return func(result rewrite.Result, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return string(result.Text)
	}
}

func TestConvertLosesNothing(t *testing.T) {
	enterTempDir(t)
	write(t, "a.yaml", strings.ReplaceAll(`# About the file.

kind: Mine
z: &shared {b: 'yes', a: "plain"} # After a flow.
y:
  <<: *shared
  # Above c.
  c: 1.30 # After c.
folded: >
  one
    indented
  two
kept: |+
  line

hash: "a # b"
---
# Alone.
---
kind: KwokctlConfiguration
options: {kubeSchedulerImage: mine, future: ~, kubeAuditPolicy: ./policy.yaml}
# At the end.
`, "\n", "\r\n"))
	got := rewritten(t)(rewrite.Convert(config.Sources{}, "a.yaml", true))
	for _, want := range []string{
		"# About the file.\n", "# After a flow.\n", "# Alone.\n", "# At the end.\n", "  # Above c.\n  c: 1.30 # After c.\n",
		"apiVersion: config.kwok.x-k8s.io/v1alpha1\nkind: KwokctlConfiguration\noptions:\n  future: null\n  kubeAuditPolicy: ./policy.yaml\n  kubeSchedulerImage: mine\n",
		"folded: |\n  one\n    indented\n  two\n", `kept: "line\n\n"`, "y:\n  a: plain\n  b: \"yes\"\n", "# b",
	} {
		if strings.Count(got, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, got)
		}
	}
	write(t, "a.yaml", got)
	if diff := cmp.Diff(got, rewritten(t)(rewrite.Convert(config.Sources{}, "a.yaml", true))); diff != "" {
		t.Errorf("a second conversion differs: %s", diff)
	}
}

func TestTidyMergesAndWritesNoDefault(t *testing.T) {
	enterTempDir(t)
	write(t, "kwok.yaml", header+"options:\n  nodes: 1 # Few.\n  future: 1.30\n  simulateLogs: true\ncomponentsPatches: [{name: etcd, extraArgs: [{key: a, value: ./b}]}]")
	write(t, "a.yaml", "kind: Mine\n---\n"+header+"options: {nodes: 2}\ncomponentsPatches: [{name: etcd, extraEnvs: [{name: C}]}]")
	sources := config.Sources{DefaultFile: "kwok.yaml", Paths: []string{"a.yaml"}, Getenv: func(name string) string {
		return map[string]string{"KWOK_SIMULATE_LOGS": "F"}[name]
	}}
	const want = `# Few.
apiVersion: config.kwok.x-k8s.io/v1alpha1
componentsPatches:
- extraArgs:
  - key: a
    value: ./b
  extraEnvs:
  - name: C
  name: etcd
kind: KwokctlConfiguration
options:
  future: 1.30
  nodes: 2
  simulateLogs: false

---
kind: Mine
`
	for range 2 {
		got := rewritten(t)(rewrite.Tidy(sources))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		write(t, "kwok.yaml", got)
	}
}

func TestTidyKeepsApartWhatWouldChange(t *testing.T) {
	in := dump(t)
	in.files, in.strict = withOptions("kubeVersion: '1.35'"), false
	want := in.mustLoad(t)
	text := rewritten(t)(rewrite.Tidy(config.Sources{DefaultFile: "kwok.yaml", Paths: []string{"a.yaml"}}))
	if diff := cmp.Diff(want.Cluster, input{defaultFile: text}.mustLoad(t).Cluster); diff != "" {
		t.Error(diff)
	}
}

func TestViewLoadsAsItsSources(t *testing.T) {
	enterTempDir(t)
	in := input{env: map[string]string{"KWOK_NODES": "3"}, files: []string{
		header + "options: {heartbeatFactor: 2, runtimes: [binary], disable: [kube-scheduler, metrics-server], kubeVersion: 1.30}\ncomponents: [{name: mine, binary: /mine}]",
		header + "componentsPatches: [{name: mine, extraArgs: [{key: a}]}]\n---\nkind: KwokConfiguration\noptions: {manageSingleNode: a, cidr: 172.16.0.0/16}\n---\nkind: NodeRule",
	}}
	want := in.mustLoad(t)
	text := rewritten(t)(rewrite.View(config.Sources{Paths: []string{"a.yaml", "b.yaml"}, Getenv: func(name string) string { return in.env[name] }}))
	got := input{files: []string{text}, strict: true}.mustLoad(t)
	if diff := cmp.Diff(want.Cluster, got.Cluster); diff != "" || len(got.Objects) != 1 || !strings.Contains(text, "  nodeLeaseDurationSeconds: 40\n") {
		t.Errorf("%s\n%s", diff, text)
	}
}
