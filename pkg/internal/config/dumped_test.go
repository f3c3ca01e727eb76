package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// dump returns a file as kwok's `config tidy` writes it, with pairs of old and new texts replaced.
func dump(t *testing.T, edits ...string) input {
	t.Helper()
	data, err := os.ReadFile("testdata/dump.yaml")
	if err != nil {
		t.Fatal(err)
	}
	enterTempDir(t)
	return input{defaultFile: strings.NewReplacer(edits...).Replace(string(data)), strict: true}
}

func TestDumpGivesWhatTheUserChose(t *testing.T) {
	const generated = "components: [{name: etcd, image: a}, {name: metrics-server, image: b}]\nstatus: {version: v0.6.0}"
	for name, test := range map[string]struct {
		edits []string
		flags string
	}{
		"nothing more":     {},
		"a stored cluster": {edits: []string{"status: {}", "  runtime: docker\n  metricsServerPort: 32760\n" + generated}},
		"a kustomization":  {edits: []string{"status: {}", "  deschedulerManifests: ['github.com/kubernetes-sigs/descheduler/kubernetes/deployment?ref=v0.36.0']"}},
		"a version":        {[]string{"v1.30.2", "v1.35.1"}, "--kube-version v1.35.1"},
		"a program":        {[]string{"https://dl.k8s.io/release/v1.30.2/bin/linux/amd64/kube-apiserver", "/bin/mine"}, "--kube-apiserver-binary /bin/mine"},
		"a runtime":        {[]string{"status: {}", "  runtime: binary"}, "--runtime binary"},
	} {
		t.Run(name, func(t *testing.T) {
			got := dump(t, test.edits...).mustLoad(t)
			enterTempDir(t)
			want := input{flags: "--etcd-prefix /mine --heartbeat-factor 5 " + test.flags}.mustLoad(t)
			if diff := cmp.Diff(want.Cluster, got.Cluster); diff != "" {
				t.Error(diff)
			}
			// The work directory's file has a warning of its own for each version or program that it chooses.
			if summary := got.Warnings[0]; len(got.Warnings) != 1+len(strings.Fields(test.flags))/2 || !strings.Contains(summary, "kwok.yaml: bindAddress, cacheDir, dashboardImage") {
				t.Errorf("want one summary, got %q", got.Warnings)
			}
		})
	}
}

func TestDumpKeepsChosenImages(t *testing.T) {
	for component, test := range map[string]struct{ old, new, want string }{
		componentname.KubeScheduler: {"registry.k8s.io/kube-scheduler:", "example.test/kube-scheduler:", "example.test/kube-scheduler:v1.30.2"},
		componentname.KubeApiserver: {"kube-apiserver:v1.30.2", "kube-apiserver:v1.30.20", "registry.k8s.io/kube-apiserver:v1.30.20"},
		componentname.Etcd:          {"registry.k8s.io/etcd:", "registry.k8s.io/mine:", "registry.k8s.io/mine:3.5.11-0"},
	} {
		t.Run(component, func(t *testing.T) {
			if got := config.ImageOf(&dump(t, test.old, test.new).mustLoad(t).Cluster, component); got != "image://"+test.want {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestDumpKeepsAChosenSimulatorImage(t *testing.T) {
	loaded := dump(t, "kwok/kwok:v0.6.0", "kwok/kwok:v0.6.1").mustLoad(t)
	if got := config.ImageOf(&loaded.Cluster, componentname.KwokController); got != "image://registry.k8s.io/kwok/kwok:v0.6.1" {
		t.Errorf("got %q", got)
	}
}

func TestWrittenFileIsNoDump(t *testing.T) {
	enterTempDir(t)
	loaded := input{files: withOptions("kwokVersion: v0.6.0, kubeVersion: v1.30.2, bindAddress: 0.0.0.0")}.mustLoad(t)
	if o := loaded.Cluster.Options; o.KubeVersion != "v1.30.2" || o.BindAddress != "0.0.0.0" {
		t.Errorf("got %+v", o)
	}
	wantLines(t, loaded.Warnings, []string{"ignored, as they are kwok's own defaults or have no meaning here: a.yaml: kwokVersion"})
	loaded = input{files: withOptions("kubeVersion: v1.30.2, kubeApiserverImage: 'registry.k8s.io/kube-apiserver:v1.30.2'")}.mustLoad(t)
	if config.ImageOf(&loaded.Cluster, componentname.KubeApiserver) == "" {
		t.Error("an image that the user wrote is dropped")
	}
}

func TestProgramsWinOverImages(t *testing.T) {
	enterTempDir(t)
	const summary = "ignored, as they are kwok's own defaults or have no meaning here: a.yaml: "
	loaded := input{files: withOptions("kubeSchedulerBinary: /bin/mine, kubeSchedulerImage: mine")}.mustLoad(t)
	if got := loaded.Cluster.Options.KubeSchedulerBinary; got != "/bin/mine" {
		t.Errorf("the program is %q", got)
	}
	wantLines(t, loaded.Warnings, []string{summary + "kubeSchedulerImage"})
	loaded = input{files: withOptions("runtime: binary, etcdImage: mine, kubeImagePrefix: example.test")}.mustLoad(t)
	wantLines(t, loaded.Warnings, []string{summary + "kubeImagePrefix"})
	if config.ImageOf(&loaded.Cluster, componentname.Etcd) == "" {
		t.Error("an image with no program in its place is dropped")
	}
}
