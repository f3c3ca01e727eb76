//go:build e2e

package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestActionPassesInputsAsText(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	r.site.publish(ourRepository, "v1", inputs{ourFile: "#!/bin/sh\n[ \"$1\" != create ] || printf '%s\\n' \"$@\" >arguments\n"})
	r.env["KWOK_WORKDIR"] = t.TempDir()
	r.run("echo >a.yaml")

	result := r.mustUse(inputs{
		"kwok-version": "v1",
		"name":         "a; echo >ran",
		"kube-version": ">=1.35 <1.37",
		"nodes":        "$(echo 3)",
		"clock":        "virtual",
		"ttl":          "`echo 1h`",
		"config":       "  my files/it's.yaml \r\n\r\n*.yaml\n",
		"run-image":    " */manager:*=my bin/manager\n\nbusybox\n",
		"args":         "--apply=$HOME/a \"b\"\\n\n--disable-qps-limits\n",
	})
	want := strings.Join([]string{
		"create", "cluster", "--name=a; echo >ran", "--kubeconfig=" + result.outputs["kubeconfig"], "--ttl=`echo 1h`",
		"--kube-version=>=1.35 <1.37", "--nodes=$(echo 3)", "--clock=virtual", "--config=my files/it's.yaml", "--config=*.yaml",
		"--run-image=*/manager:*=my bin/manager", "--run-image=busybox",
		`--apply=$HOME/a "b"\n`, "--disable-qps-limits", "",
	}, "\n")
	if got := readText(t, filepath.Join(r.workspace, "arguments")); got != want {
		t.Errorf("the arguments are:\n%s\nwant:\n%s", got, want)
	}
	// The job's own KWOK_WORKDIR stays.
	if want := (inputs{"KUBECONFIG": result.outputs["kubeconfig"], "KWOK_CLUSTER": "a; echo >ran"}); !maps.Equal(result.exported, want) {
		t.Errorf("it exported %q, want %q", result.exported, want)
	}
}

// sysctl and sudo are stubs, so the machine's own setting is never read or changed.
func TestActionLiftsAppArmorsRestrictionOnlyForRunningPods(t *testing.T) {
	t.Parallel()
	const setting = "kernel.apparmor_restrict_unprivileged_userns"
	const program = "#!/bin/sh\ncase \"$*\" in *--dry-run*--enable=kueue) echo 'set " + setting + "=0' >&2; exit 1 ;; esac\n"
	for name, test := range map[string]struct {
		restricted string
		with       inputs
		lifted     bool
	}{
		"the input":      {"1", inputs{"run-image": "busybox"}, true},
		"an add-on":      {"1", inputs{"args": "--enable=kueue"}, true},
		"no pod runs":    {"1", inputs{"nodes": "3"}, false},
		"not restricted": {"0", inputs{"run-image": "busybox"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRunner(t)
			r.site.publish(ourRepository, "v1", inputs{ourFile: program})
			testutil.NoError(t, os.WriteFile(r.tool("sysctl"), []byte(echoScript(test.restricted)), 0o755))
			testutil.NoError(t, os.WriteFile(r.tool("sudo"), []byte(echoScript(`sudo "$@"`)), 0o755))
			test.with["kwok-version"] = "v1"
			if log := r.mustUse(test.with).log; strings.Contains(log, "sudo -n sysctl -w "+setting+"=0") != test.lifted {
				t.Errorf("want the restriction lifted: %t; the log is:\n%s", test.lifted, log)
			}
		})
	}
}

func TestActionCreatesACluster(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	// The action's work directory is where a sandbox has its own.
	clusters := sandbox(r.temp)
	t.Cleanup(func() {
		testutil.NoError(t, os.MkdirAll(r.temp, 0o755))
		testutil.NoError(t, clusters.close())
	})
	binary, err := exec.LookPath("kwokctl")
	testutil.NoError(t, err)
	r.site.publish(ourRepository, "v1", inputs{ourFile: readText(t, binary)})
	r.site.latest(ourRepository, "/tag/v1")
	testutil.NoError(t, os.WriteFile(filepath.Join(r.workspace, "my cluster.yaml"), []byte(`
apiVersion: config.kwok.x-k8s.io/v1alpha1
kind: KwokctlConfiguration
options: {disableKubeScheduler: true}
`), 0o644))

	result := r.mustUse(inputs{"name": "ci", "kube-version": "1.36", "nodes": "2", "config": "my cluster.yaml"})
	for script, want := range map[string]string{
		`echo "$KUBECONFIG"`: result.outputs["kubeconfig"],
		"kubectl get nodes --no-headers | awk '{ print $2 }'": "Ready\nReady",
		"kubectl version | sed -n 's/^Server Version: //p'":   "v1.36.0",
		"kwokctl get components":                              "etcd\nkube-apiserver\nkube-controller-manager\nkwok-controller",
	} {
		if got := r.run(script); got != want {
			t.Errorf("%s printed %q, want %q", script, got, want)
		}
	}

	for _, failure := range []struct {
		with   inputs
		reason string
	}{
		{inputs{"name": "ci"}, "A cluster named ci exists"},
		{inputs{"name": "a\nLATER=1\n::notice::b"}, "The cluster was not created"},
		{inputs{"nodes": "3\n::notice::b"}, "The cluster was not created"},
		{inputs{"args": "--unknown\r::notice::b"}, "one flag a line"},
	} {
		if exported := r.refuse(failure.with, failure.reason).exported; len(exported) > 0 {
			t.Errorf("with %q it exported %q", failure.with, exported)
		}
	}
	if got := r.run("kwokctl get clusters"); got != "ci" {
		t.Errorf("the clusters are %q, want ci alone", got)
	}

	// This is what a runner does after each job.
	var left string
	if !poll(func() bool { return os.RemoveAll(r.temp) == nil }) {
		t.Fatalf("%s cannot be removed", r.temp)
	}
	if !poll(func() bool { left, err = clusters.processes(); return err == nil && left == "" }) {
		t.Errorf("the cluster outlives the job (error %v):\n%s", err, left)
	}
}
