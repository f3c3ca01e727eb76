package config_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

func TestConstraints(t *testing.T) {
	type texts = map[string]string
	for name, test := range map[string]struct {
		in   input
		want texts
	}{
		"none":           {input{}, texts{}},
		"unquoted minor": {input{files: withOptions("kubeVersion: 1.30, etcdVersion: 3.5")}, texts{componentname.KubeApiserver: "1.30", componentname.Etcd: "3.5"}},
		"variable":       {input{env: texts{"KWOK_KUBE_VERSION": "v1.33.4+k3s1"}}, texts{componentname.KubeApiserver: "v1.33.4+k3s1"}},
		"commas stay":    {input{flags: "--component-version kubelet=>=1.31,<1.34"}, texts{"kubelet": ">=1.31,<1.34"}},
		"the last wins": {
			input{flags: "--component-version kube-apiserver=1.34 --component-version kube-apiserver=1.35 --kube-version 1.36"},
			texts{componentname.KubeApiserver: "1.35"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			constraints, err := config.Constraints(test.in.mustLoad(t).Cluster.Options)
			got := texts{}
			for component, constraint := range constraints {
				got[component] = constraint.String()
			}
			if diff := cmp.Diff(test.want, got); diff != "" || err != nil {
				t.Errorf("error %v (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestWarnsOfTheDefaultFile(t *testing.T) {
	const asks = ": the work directory's own file asks for "
	for name, test := range map[string]struct {
		options, flags string
		want           []string
	}{
		"runtime and version": {"runtime: binary, kubeVersion: 1.33", "", []string{"kwok.yaml: options.runtime" + asks + "binary;", "kwok.yaml: options.kubeVersion" + asks + "1.33;"}},
		"runtimes":            {"runtimes: [docker, binary]", "", []string{"kwok.yaml: options.runtimes" + asks + "docker, binary;"}},
		"a program":           {"etcdBinary: 'https://me:secret@example.test/etcd'", "", []string{"kwok.yaml: options.etcdBinary" + asks + "https://example.test/etcd;"}},
		"overruled":           {"runtimes: [binary], kubeVersion: 1.33", "--runtime embedded --kube-version latest", nil},
		"other options":       {"nodes: 3", "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			wantLines(t, input{defaultFile: withOptions(test.options)[0], flags: test.flags}.mustLoad(t).Warnings, test.want)
		})
	}
}
