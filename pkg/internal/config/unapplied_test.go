package config_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

func TestUnapplied(t *testing.T) {
	const many = "--nodes 3 --heartbeat-factor 2 --node-lease-duration-seconds 0 --disable kube-scheduler --cert-san a " +
		"--kube-audit-policy policy.yaml --kube-admission=false --node-status-period 1m --extra-args etcd=a=b"
	tests := map[string]struct {
		created string
		again   input
		want    []string
	}{
		"the same flags":  {many, input{flags: many}, nil},
		"no flags":        {many, input{}, nil},
		"a part of them":  {many, input{flags: "--heartbeat-factor 2 --disable-kube-scheduler --enable etcd"}, nil},
		"defaults named":  {"", input{flags: "--runtime embedded --kube-apiserver-port 0", files: withOptions("runtimes: [embedded]")}, nil},
		"kwok's factor":   {"", input{flags: "--heartbeat-factor 5"}, []string{"flag --heartbeat-factor"}},
		"the port it got": {"", input{flags: "--kube-apiserver-port 32766"}, nil},
		"each source": {
			"", input{flags: "--nodes 1", env: map[string]string{"KWOK_KUBE_APISERVER_PORT": "6443"}, files: withOptions("etcdPrefix: /a")},
			[]string{"flag --nodes", "KWOK_KUBE_APISERVER_PORT", "a.yaml: options.etcdPrefix"},
		},
		"folded options": {
			many, input{flags: "--enable kube-scheduler --disable kwok-controller --heartbeat-factor 3"},
			[]string{"flag --enable", "flag --disable", "flag --heartbeat-factor"},
		},
		"patches": {
			many, input{flags: "--extra-args etcd=a=c --extra-args etcd=d", files: []string{header + "componentsPatches: [{name: etcd, extraEnvs: [{name: A}]}]"}},
			[]string{"a.yaml: componentsPatches[0]", "flag --extra-args"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			created := input{flags: test.created}.mustLoad(t).Cluster
			created.Options.KubeApiserverPort = 32766
			text, err := yaml.Marshal(created)
			if err != nil {
				t.Fatal(err)
			}
			var stored v1alpha1.KwokctlConfiguration
			if err := yaml.UnmarshalStrict(text, &stored); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, test.again.mustLoad(t).Unapplied(stored)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
