package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
)

func streamObject(kind, spec string) []string {
	return []string{"kind: " + kind + "\nmetadata: {name: web}\nspec: " + spec}
}

func TestStreamPathsAreAbsolute(t *testing.T) {
	enterTempDir(t)
	here, err := filepath.Abs(".")
	if err != nil {
		t.Fatal(err)
	}
	loaded := input{env: map[string]string{"HOME": "/home/me"}, files: append(
		streamObject("ClusterAttach", "{attaches: [{logsFile: ~/a.log}, {logsFile: b.log}]}"),
		streamObject("PortForward", "{forwards: [{command: [./serve, ./argument]}, {command: [cat]}]}")...,
	)}.mustLoad(t)
	attaches := loaded.KwokObjects[0].Object.(*kwok.ClusterAttach).Spec.Attaches
	forwards := loaded.KwokObjects[1].Object.(*kwok.PortForward).Spec.Forwards
	got := []string{attaches[0].LogsFile, attaches[1].LogsFile, forwards[0].Command[0], forwards[0].Command[1], forwards[1].Command[0]}
	if diff := cmp.Diff([]string{"/home/me/a.log", here + "/b.log", here + "/serve", "./argument", "cat"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStreamWarningsAndErrors(t *testing.T) {
	for name, test := range map[string]struct {
		input            input
		problem, warning string
	}{
		"programs":       {input{flags: "--enable-crds Stage,ClusterExec,PortForward"}, "", "whoever may write ClusterExec or PortForward objects in this cluster can run any program"},
		"files":          {input{flags: "--enable-crds Attach"}, "", "can read any log file"},
		"harmless kinds": {input{flags: "--enable-crds Metric,ResourceUsage"}, "", ""},
		"own file":       {input{files: streamObject("Exec", "{execs: [{local: {}}]}")}, "", ""},
		"nameless":       {input{files: []string{"kind: Exec\nspec: {execs: [{local: {}}]}"}}, "", "a nameless Exec covers no pod"},
		"no local":       {input{files: streamObject("Exec", "{execs: [{}]}")}, "", "Exec web: spec.execs[0]: kubectl exec will fail"},
		"no follow":      {input{files: streamObject("Logs", "{logs: [{logsFile: a, follow: false}]}")}, "", "follow: has no effect"},
		"user wraps":     {input{files: streamObject("Exec", "{execs: [{local: {securityContext: {runAsUser: 4294967296}}}]}")}, "is not an id", ""},
		"no name":        {input{files: streamObject("Exec", "{execs: [{local: {envs: [{value: a}]}}]}")}, "envs[0].name", ""},
		"no port":        {input{files: streamObject("PortForward", "{forwards: [{target: {address: localhost}}]}")}, "target.port: want a port", ""},
		"no address":     {input{files: streamObject("PortForward", "{forwards: [{target: {port: 1}}]}")}, "target.address: is missing", ""},
	} {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			var problem, warning string
			if loaded, err := test.input.load(t); err != nil {
				problem = err.Error()
			} else {
				warning = strings.Join(loaded.Warnings, "\n")
			}
			fits := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
			if !fits(problem, test.problem) || !fits(warning, test.warning) {
				t.Errorf("got the error %q and the warning %q; want %q and %q", problem, warning, test.problem, test.warning)
			}
		})
	}
}
