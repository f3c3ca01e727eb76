package kwokctl

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// execute runs a command line in an empty home, which it must leave so.
func execute(t *testing.T, line string) (stdout string, err error) {
	t.Helper()
	home := t.TempDir()
	var out, remarks strings.Builder
	err = Execute(t.Context(), append([]string{}, strings.Fields(line)...), Dependencies{
		Streams: ui.Streams{In: strings.NewReader("kind: ["), Out: &out, Err: &remarks},
		Environ: []string{"HOME=" + home},
	})
	if entries, _ := os.ReadDir(home); len(entries) > 0 {
		t.Errorf("%s is left behind", entries[0].Name())
	}
	return out.String(), err
}

func TestPrints(t *testing.T) {
	for line, want := range map[string]string{
		"":                                  "Cluster Commands:",
		"get":                               "kubeconfig",
		"--version":                         "kwokctl version v",
		"version":                           "\nKubernetes v1.",
		"version -o yaml":                   "\nkubernetes: v1.",
		"get clusters -o json":              "[]\n",
		"completion zsh":                    "#compdef kwokctl",
		"completion fish":                   "complete -c kwokctl",
		"completion powershell":             "Register-ArgumentCompleter",
		"__complete scale n":                "node\n",
		"__complete get clusters -o w":      "wide\n",
		"--dry-run --name a create cluster": "/.kwok/clusters/a\n",
		"create --name=a --dry-run cluster": "/.kwok/clusters/a\n",
		"create cluster --dry-run -v debug": " --v=4",
	} {
		t.Run(line, func(t *testing.T) {
			if got, err := execute(t, line); err != nil || !strings.Contains(got, want) {
				t.Errorf("want %q, got %v and:\n%s", want, err, got)
			}
		})
	}
}

func TestOutputThatIsLostIsAnError(t *testing.T) {
	for _, line := range []string{"--help", "get", "help scale", "--version", "version", "completion bash", "get clusters -o json"} {
		_, closed := io.Pipe()
		_ = closed.Close()
		err := Execute(t.Context(), strings.Fields(line), Dependencies{
			Streams: ui.Streams{Out: closed, Err: io.Discard},
			Environ: []string{"HOME=" + t.TempDir()},
		})
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestRefuses(t *testing.T) {
	const missing = `cluster "kwok" does not exist`
	for line, want := range map[string]string{
		"wait deploy/web":               "choose workloads with --namespace and --selector",
		"wait --kubeconfig /dev/null":   "has no contexts: give another --kubeconfig",
		"craete cluster":                "did you mean `kwokctl create`?",
		"get cluster":                   "did you mean `kwokctl get clusters`?",
		"get pods":                      "see `kwokctl get --help`",
		"completion tcsh":               `unknown command "tcsh"`,
		"delete cluster mine":           "a cluster is named with --name",
		"delete cluster --all --name a": "contradict",
		"delete cluster --name ..":      "not a valid cluster name",
		"create cluster --name a/b":     "not a valid cluster name",
		"create cluster --node 3":       "see `kwokctl create cluster --help`",
		"create cluster --wait -1s":     "cannot be negative",
		"create cluster --dry-run --nodes 1 --disable kwok-controller": "--nodes needs kwok-controller",
		"create cluster --dry-run --extra-args kwok-controller=a=b":    "this release supports only disregard-status-with",
		"create cluster --dry-run --extra-args kwok-controller=v=loud": "kwok-controller: --v=loud: use DEBUG, INFO",
		"get clusters -o table":          "use one of name, wide, json, yaml",
		"get clusters -v loud":           "use DEBUG, INFO",
		"get clusters --validate never":  "use one of warn, strict",
		"get clusters -c -":              "not valid YAML",
		"stop component":                 "usage: kwokctl stop component NAME",
		"scale":                          "usage: kwokctl scale node|pod",
		"scale node --replicas -1":       "--replicas",
		"get artifacts --runtime kind":   `runtime "kind": this release does not support it`,
		"etcdctl get /":                  missing,
		"reset cluster":                  missing,
		"reset cluster --from-snapshot=": "--from-snapshot is empty",
		"start cluster":                  missing,
		"stop cluster":                   missing,
		"restart component etcd":         missing,
		"get components":                 missing,
		"get kubeconfig":                 missing,
		"logs etcd":                      missing,
		"profile":                        missing,
		"profile --cpu 1s --heap":        "give one of them",
		"profile --cpu 10":               "missing unit",
		"profile --cpu 0":                "give a duration such as 30s",
		"profile --cpu -1s":              "give a duration such as 30s",
		"profile --output=":              "--output is empty",
		"export logs":                    missing,
		"scale node":                     missing,
		"kubectl logs pod -c app -v 9":   missing,
		"--name a kubectl get nodes":     "`kwokctl --name a create cluster`",
	} {
		t.Run(line, func(t *testing.T) {
			if stdout, err := execute(t, line); err == nil || !strings.Contains(err.Error(), want) || stdout != "" {
				t.Errorf("want the error %q alone, got %v and stdout %q", want, err, stdout)
			}
		})
	}
}

func TestFlagsOfLibrariesAreNotOurs(t *testing.T) {
	pflag.String("version", "", "as component-base has it")
	if _, err := execute(t, "--version"); err != nil {
		t.Error(err)
	}
	pflag.Bool("stray", false, "")
	if _, err := execute(t, "get clusters --stray"); err == nil {
		t.Error("a library's flag is accepted")
	}
}

func TestLevelFlag(t *testing.T) {
	for text, want := range map[string]slog.Level{"debug": -4, "WARN": 4, "info-2": -2, "Error+1": 9, "-6": -6} {
		var level levelFlag
		if err := level.Set(text); err != nil || slog.Level(level) != want {
			t.Errorf("%s gives %d and %v, want %d", text, level, err, want)
		}
	}
}

func TestComponentRows(t *testing.T) {
	now := time.Now()
	got := componentRows([]daemonapi.Component{
		{Name: "stopped", Status: daemonapi.Stopped, Version: "v1", Source: "linked"},
		{Name: "child", Status: daemonapi.NotReady, Mode: daemonapi.Child, PID: 7, Restarts: 2, StartedAt: now.Add(-time.Hour), Message: "why"},
		{Name: "kwok-controller", Status: daemonapi.Ready, Mode: daemonapi.Embedded, PID: 1, StartedAt: now, Nodes: new(1), LastSync: now.Add(time.Hour - 3*time.Second)},
	}, now, time.Hour)
	want := [][]string{
		{"NAME", "STATUS", "VERSION", "SOURCE", "RESTARTS", "AGE", "DETAIL"},
		{"stopped", "Stopped", "v1", "linked", "0", "-", "-"},
		{"child", "NotReady", "unknown", "", "2", "60m", "child (pid 7); why"},
		{"kwok-controller", "Ready", "unknown", "", "0", "0s", "embedded; manages 1 node, last synced 3s ago"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
