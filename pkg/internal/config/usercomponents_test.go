package config_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

func withComponents(lists ...string) input {
	var in input
	for _, list := range lists {
		in.files = append(in.files, header+"components: ["+list+"]")
	}
	return in
}

func TestUserComponents(t *testing.T) {
	dir := enterTempDir(t)
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Fatal(err)
	}
	in := withComponents(
		"{name: a, binary: ./replaced, version: v1}, {name: b, command: [sh, -c], args: [exit], links: [a, etcd], workDir: sub}",
		"{name: a, binary: 'a.zip#a'}, {name: c, binary: 'https://example.test/c'}",
	)
	in.flags = "--extra-args b=some_flag=1"
	cluster := in.mustLoad(t).Cluster
	want := []v1alpha1.Component{
		{Name: "a", Binary: dir + "/a.zip#a"},
		{Name: "b", Binary: shell, Args: []string{"-c", "exit"}, Links: []string{"a", componentname.Etcd}, WorkDir: dir + "/sub"},
		{Name: "c", Binary: "https://example.test/c"},
	}
	if diff := cmp.Diff(want, cluster.Components); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{"a", "b", "c", componentname.Etcd, componentname.KubeApiserver, componentname.KubeControllerManager, componentname.KubeScheduler, componentname.KwokController}, cluster.Options.Components); diff != "" {
		t.Errorf("names (-want +got):\n%s", diff)
	}
	wantPatches := []v1alpha1.ComponentPatch{{Name: "b", ExtraArgs: []v1alpha1.ExtraArg{{Key: "some_flag", Value: new("1")}}}}
	if diff := cmp.Diff(wantPatches, cluster.ComponentsPatches); diff != "" {
		t.Errorf("patches (-want +got):\n%s", diff)
	}
}

func TestUserComponentsAreRefused(t *testing.T) {
	for list, want := range map[string]string{
		"{name: ../a, binary: ./a}":                          ": want a name of lower-case letters",
		"{name: etcd, binary: ./a}":                          ": etcd is built in",
		"{name: daemon, binary: ./a}":                        ": the name daemon is taken",
		"{name: a, image: mine, user: root}":                 ": user: this release does not support it",
		"{name: a, image: mine, binary: ./a}":                ": give either binary",
		"{name: a, image: 'mine#a', command: [b]}":           ": both image and command name the program",
		"{name: a, image: Mine}":                             ": image: want an image",
		"{name: a, binary: ./a, volumes: [{mountPath: /a}]}": ": volumes[0]: give it a hostPath",
		"{name: a}":                                          ": give either binary, or command or image",
		"{name: a, binary: ./a, command: [./b]}":             ": give either binary, or command or image",
		"{name: a, binary: no-such-program}":                 `: exec: "no-such-program": executable file not found`,
		"{name: a, binary: ./a, envs: [{name: A=B}]}":        ": envs: want the name of a variable",
		"{name: a, binary: ./a, ports: [{name: p}]}":         ": ports: want a port",
		"{name: a, binary: ./a, ports: [{port: 65536}]}":     ": ports: want a port",
		"{name: a, binary: ./a, links: [b]}":                 `.links: the cluster has no component "b"`,
		"{name: a, binary: ./a, links: [kube-scheduler]}":    `.links: the cluster has no component "kube-scheduler"`,
		"{name: a, binary: ./a, links: [kube-apiserver, a]}": ".links: they form a cycle: a -> a",
	} {
		t.Run(list, func(t *testing.T) {
			enterTempDir(t)
			in := withComponents(list)
			in.flags = "--disable kube-scheduler"
			_, err := in.load(t)
			if err == nil {
				t.Fatal("no error")
			}
			wantLines(t, strings.Split(err.Error(), "\n"), []string{"a.yaml: components[0]" + want})
		})
	}
}
