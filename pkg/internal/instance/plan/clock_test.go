package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

func TestWhatAVirtualClockRefuses(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for name, content := range map[string]string{
		"kms.yaml":      "resources: [{providers: [{identity: {}}, {kms: {name: a}}]}]",
		"aes.yaml":      "resources: [{providers: [{aescbc: {}}]}]",
		"inline.yaml":   "plugins: [{name: A, configuration: {staticManifestsDir: /a}}]",
		"indirect.yaml": "plugins: [{name: A, configuration: {limits: []}}, {name: B, path: plugin.yaml}]",
		"plugin.yaml":   "staticManifestsDir: /a",
		"plain.yaml":    "plugins: [{name: A, configuration: {limits: []}}]",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	server := func(key, file string) string {
		return "--extra-args kube-apiserver=" + key + "=" + filepath.Join(dir, file)
	}
	for name, test := range map[string]struct {
		flags, file string
		program     v1alpha1.Program
		// want is empty for what works.
		want string
	}{
		"default":             {},
		"a child scheduler":   {flags: "--extra-args kube-scheduler=v=4"},
		"a real scheduler":    {program: v1alpha1.Program{Name: componentname.KubeScheduler, Source: "download"}},
		"simulator variables": {file: "componentsPatches: [{name: kwok-controller, extraEnvs: [{name: A, value: b}]}]"},
		"local encryption":    {flags: server("encryption-provider-config", "aes.yaml")},
		"plain admission":     {flags: server("admission-control-config-file", "plain.yaml")},
		"binary runtime":      {flags: "--runtime binary", want: "--runtime binary"},
		"no fast paths":       {flags: "--fast-paths=false", want: "--fast-paths=false"},
		"etcd's arguments":    {flags: "--extra-args etcd=log-level=debug", want: "etcd would be a child process (has arguments of its own)"},
		"server's variables":  {file: "componentsPatches: [{name: kube-apiserver, extraEnvs: [{name: A, value: b}]}]", want: "kube-apiserver would be a child process (has an environment"},
		"server's logging":    {flags: "--extra-args kube-apiserver=v=4", want: "kube-controller-manager would be a child process (kube-apiserver has logging"},
		"manager's port":      {flags: "--kube-controller-manager-port 10257", want: "kube-controller-manager would be a child process (has a listener"},
		"a named simulator":   {flags: "--kwok-controller-binary /bin/sh", want: "kwok-controller would be a child process (runs /bin/sh)"},
		"a real release":      {program: v1alpha1.Program{Name: componentname.KubeApiserver, Source: "download", Version: "v1.30.1"}, want: "runs the real release v1.30.1"},
		"a pattern":           {flags: server("peer-ca-file", "aes.yaml"), want: "the argument peer-ca-file has kube-apiserver open connections"},
		"a watched file":      {flags: server("authorization-config", "aes.yaml"), want: "the argument authorization-config has kube-apiserver watch files"},
		"KMS":                 {flags: server("encryption-provider-config", "kms.yaml"), want: "the kms provider in"},
		"static manifests":    {flags: server("admission-control-config-file", "inline.yaml"), want: "staticManifestsDir of A"},
		"those of a file":     {flags: server("admission-control-config-file", "indirect.yaml"), want: "staticManifestsDir of B"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := configured(t, "--clock virtual "+test.flags, test.file)
			cluster.Status.Programs = []v1alpha1.Program{test.program}
			err := CheckClock(cluster, "/clusters/kwok")
			if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
			cluster.Options.Clock = config.RealClock
			if err := CheckClock(cluster, "/clusters/kwok"); err != nil {
				t.Errorf("on the real clock: %v", err)
			}
		})
	}
}

func TestPrometheusLeavesControllersOnTheVirtualClock(t *testing.T) {
	plan := planned(t, "--clock virtual --prometheus-port 9090", "")
	jobs := string(plan.Files[len(plan.Files)-1].Content)
	for _, name := range []string{componentname.KubeControllerManager, componentname.KubeScheduler} {
		if component, _ := plan.Component(name); component.ChildReason != "" || strings.Contains(jobs, name) {
			t.Errorf("%s is a child (%q), or is scraped:\n%s", name, component.ChildReason, jobs)
		}
	}
	if !strings.Contains(jobs, "job_name: "+componentname.KubeApiserver) {
		t.Errorf("the API server is not scraped:\n%s", jobs)
	}
}
