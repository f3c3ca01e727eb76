package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

const stageAndExec = `
kind: Stage
metadata: {name: repeated}
spec:
  resourceRef: {kind: Pod}
  selector:
    matchExpressions: [{key: .spec.hostname, operator: In, values: [true, 3, 1.30, "x"]}]
---
kind: Exec
metadata: {name: web}
spec: {execs: [{local: {}}]}
`

func TestKwokObjectsAreStoredAsTheyWereWritten(t *testing.T) {
	enterTempDir(t)
	kept, created := input{files: []string{stageAndExec, stageAndExec}}.mustLoad(t).SplitKwokObjects()
	text, err := kwokkind.Marshal(kept)
	if err != nil {
		t.Fatal(err)
	}
	write(t, "objects.yaml", string(text))
	stored, err := kwokkind.ReadFile("objects.yaml")
	if err != nil {
		t.Fatal(err)
	}
	set := kwokkind.Set{Files: stored}
	stages, execs := kwokkind.InFiles[*kwokv1alpha1.Stage](set), kwokkind.InFiles[*kwokv1alpha1.Exec](set)
	if len(stages) != 2 || len(execs) != 2 || len(created) != 0 {
		t.Fatalf("got %d stages, %d execs and %d objects for the API; want 2, 2 and 0", len(stages), len(execs), len(created))
	}
	if diff := cmp.Diff([]kwokv1alpha1.Text{"true", "3", "1.30", "x"}, stages[0].Spec.Selector.MatchExpressions[0].Values); diff != "" {
		t.Errorf("values (-want +got):\n%s", diff)
	}
	if exec := execs[0]; exec.Namespace != "default" || exec.Spec.Execs[0].Local == nil {
		t.Errorf("got %+v; want the namespace default and a local entry", exec)
	}
}

func TestEnabledKindsGoToTheAPI(t *testing.T) {
	enterTempDir(t)
	kept, created := input{files: []string{stageAndExec}, flags: "--enable-crds Exec"}.mustLoad(t).SplitKwokObjects()
	if len(kept) != 1 || kept[0].GetName() != "repeated" || len(created) != 1 || created[0].Kind != "Exec" {
		t.Errorf("kept %v and created %v; want the Stage kept and the Exec created", kept, created)
	}
	_, err := input{flags: "--enable-crds stages"}.load(t)
	if err == nil || !strings.Contains(err.Error(), `the nearest known one is "Stage"`) {
		t.Errorf("got %v; want the kind's right name", err)
	}
}

func TestStagesOfOneNameAreWarnedOf(t *testing.T) {
	const repeated = "{kind: Stage, metadata: {name: repeated}, spec: {resourceRef: {kind: Pod}}}"
	for flags, want := range map[string]string{"": "both count", "--enable-crds Stage": "this one replaces it"} {
		enterTempDir(t)
		var warnings []string
		for _, warning := range (input{files: []string{repeated, repeated}, flags: flags}).mustLoad(t).Warnings {
			if strings.Contains(warning, "repeated") {
				warnings = append(warnings, warning)
			}
		}
		wantLines(t, warnings, []string{"b.yaml: Stage repeated is also in a.yaml, and " + want})
	}
}

func TestWaitingStages(t *testing.T) {
	watchable := []schema.GroupVersionKind{{Group: "apps", Version: "v1", Kind: "DaemonSet"}, {Group: "apps", Version: "v1", Kind: "Deployment"}}
	for ref, want := range map[string][]string{
		"{apiGroup: apps/v1, kind: Deployment}":     nil,
		"{apiGroup: apps/v1, kind: Deploymnet}":     {"a.yaml: Stage a waits, as the cluster has no kind Deploymnet of apps/v1 to watch; the nearest is Deployment"},
		"{apiGroup: app/v1, kind: deployment}":      {"a.yaml: Stage a waits, as the cluster has no kind deployment of app/v1 to watch; it has Deployment of apps/v1"},
		"{apiGroup: example.test/v1, kind: Widget}": {"a.yaml: Stage a waits, as the cluster has no kind Widget of example.test/v1 to watch; correct spec.resourceRef, or install the CustomResourceDefinition"},
	} {
		enterTempDir(t)
		files := []string{"{kind: Stage, metadata: {name: a}, spec: {resourceRef: " + ref + "}}", "{kind: Stage, metadata: {name: b}, spec: {resourceRef: " + ref + "}}"}
		wantLines(t, input{files: files}.mustLoad(t).WaitingStages(watchable), want)
	}
}

func TestIgnoredActionsAreWarnedOf(t *testing.T) {
	for actions, want := range map[string][]string{
		"next: {delete: true}": nil,
		"steps: [{patch: {template: a}}, {delete: true}], next: {statusTemplate: a, delete: true}": nil,
		"steps: [{patch: {template: a}}], next: {delete: true}":                                    {"a.yaml: Stage s: spec.next is ignored"},
		"steps: [{patch: {template: a}}], next: {statusTemplate: b}":                               {"a.yaml: Stage s: spec.next is ignored"},
		"next: {statusTemplate: a, patches: [{template: b}]}":                                      {"a.yaml: Stage s: spec.next.statusTemplate is ignored"},
	} {
		enterTempDir(t)
		file := "{kind: Stage, metadata: {name: s}, spec: {resourceRef: {kind: ConfigMap}, " + actions + "}}"
		wantLines(t, input{files: []string{file}}.mustLoad(t).Warnings, want)
	}
}
