package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

func TestImages(t *testing.T) {
	type values = map[string]string
	prefix := values{"KWOK_KUBE_IMAGE_PREFIX": "example.test/k8s/"}
	for name, test := range map[string]struct {
		in input
		// want has the image of some components.
		want    values
		refusal string
	}{
		"a flag":                  {in: input{flags: "--kube-scheduler-image mine#/bin/a"}, want: values{componentname.KubeScheduler: "mine#/bin/a", componentname.KubeApiserver: ""}},
		"over a file's program":   {in: input{files: withOptions("etcdBinary: /a"), env: values{"KWOK_ETCD_IMAGE": "mine"}}, want: values{componentname.Etcd: "mine"}},
		"over an earlier file's":  {in: input{files: withOptions("etcdBinary: /a", "etcdImage: mine")}, want: values{componentname.Etcd: "mine"}},
		"under a later file's":    {in: input{files: withOptions("etcdImage: mine", "etcdBinary: /a")}, want: values{componentname.Etcd: ""}},
		"under a flag's program":  {in: input{flags: "--etcd-binary /a", env: values{"KWOK_ETCD_IMAGE": "mine"}}, want: values{componentname.Etcd: ""}},
		"two flags":               {in: input{flags: "--etcd-binary /a --etcd-image mine"}, refusal: "flag --etcd-image: flag --etcd-binary also names the program of etcd"},
		"a bad name":              {in: input{flags: "--etcd-image Mine"}, refusal: "flag --etcd-image: want an image"},
		"a prefix":                {in: input{env: prefix}, want: values{componentname.KubeScheduler: "example.test/k8s/kube-scheduler:" + version.Kubernetes, componentname.Etcd: ""}},
		"a prefix and a minor":    {in: input{env: prefix, flags: "--kube-version 1.35"}, refusal: "needs a whole version"},
		"a prefix with a scheme":  {in: input{files: withOptions("etcdImagePrefix: 'https://example.test'")}, refusal: "no scheme"},
		"etcd's prefix":           {in: input{files: withOptions("etcdImagePrefix: example.test, etcdVersion: 3.6.4")}, want: values{componentname.Etcd: "example.test/etcd:3.6.4-0"}},
		"the prefix of an add-on": {in: input{files: withOptions("prometheusImagePrefix: example.test, prometheusPort: 9090")}, want: values{componentname.Prometheus: "example.test/prometheus:v3.12.0"}},
		"one's own component":     {in: withComponents("{name: a, image: mine, command: [/bin/a, serve]}"), want: values{"a": "mine#/bin/a"}},
		"a prefix and exceptions": {
			in:   input{env: prefix, flags: "--kube-version 1.35.1 --component-version kube-controller-manager=v1.34.2 --kube-scheduler-image mine"},
			want: values{componentname.KubeApiserver: "example.test/k8s/kube-apiserver:v1.35.1", componentname.KubeControllerManager: "example.test/k8s/kube-controller-manager:v1.34.2", componentname.KubeScheduler: "mine"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			loaded, err := test.in.load(t)
			if (err != nil) != (test.refusal != "") || (err != nil && !strings.Contains(err.Error(), test.refusal)) {
				t.Fatalf("want the refusal %q, got %v", test.refusal, err)
			}
			for component, want := range test.want {
				if got := strings.TrimPrefix(config.ImageOf(&loaded.Cluster, component), "image://"); got != want {
					t.Errorf("%s: want %q, got %q", component, want, got)
				}
			}
		})
	}
}

func TestMountsOnHost(t *testing.T) {
	mounts := config.Mounts{{HostPath: "/inner", MountPath: "/etc/a/b"}, {HostPath: "/outer", MountPath: "/etc/a"}, {HostPath: "/data/mine", MountPath: "/data"}}
	for text, want := range map[string]string{
		"/etc/a": "/outer", "/etc/a/b/c": "/inner/c", "/etc/a/bc": "/outer/bc", "--x=/etc/a,/etc/a/b": "--x=/outer,/inner", "file:///etc/a/é": "file:///outer/é",
		"/etc/ab": "/etc/ab", "/x/etc/a": "/x/etc/a", "https://etc/a": "https://etc/a", "/data/x": "/data/mine/x", "/data/mine/x": "/data/mine/x",
	} {
		if got := mounts.OnHost(text); got != want {
			t.Errorf("%s: want %s, got %s", text, want, got)
		}
	}
}

func TestVolumesReachArgumentsAndVariables(t *testing.T) {
	dir := enterTempDir(t)
	in := withComponents("{name: a, binary: ./a, args: [--in=/in/x], envs: [{name: A, value: /more}], workDir: /in, volumes: [{hostPath: one, mountPath: /in/}]}")
	in.files = append(in.files, header+"componentsPatches: [{name: a, extraEnvs: [{name: B, value: /in}], extraVolumes: [{hostPath: two, mountPath: /more}]}]")
	in.flags = "--extra-args a=out=/more/y"
	loaded := in.mustLoad(t)
	own, patch := loaded.Cluster.Components[0], loaded.Cluster.ComponentsPatches[0]
	got := []string{own.Args[0], own.Envs[0].Value, own.WorkDir, patch.ExtraEnvs[0].Value, *patch.ExtraArgs[0].Value}
	if diff := cmp.Diff([]string{"--in=" + dir + "/one/x", dir + "/two", dir + "/one", dir + "/one", dir + "/two/y"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if unapplied := loaded.Unapplied(in.mustLoad(t).Cluster); len(unapplied) > 0 {
		t.Errorf("the same files differ in %q", unapplied)
	}
}
