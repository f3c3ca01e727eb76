package config_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

func TestKwokConfigurationsMergeAndAreAdopted(t *testing.T) {
	enterTempDir(t)
	const kind = "kind: KwokConfiguration\n"
	in := input{files: []string{
		kind + "options: {manageNodesWithLabelSelector: a=b, manageSingleNode: x, cidr: 172.16.0.1/16, nodeIP: 192.0.2.1}",
		kind + "options: {manageSingleNode: '', enableDebuggingHandlers: false, enableCRDs: [Stage], podPlayStageParallelism: 9}",
	}}
	loaded := in.mustLoad(t)
	if diff := cmp.Diff(v1alpha1.KwokOptions{ManageNodesWithLabelSelector: "a=b", EnableDebuggingHandlers: new(false)}, loaded.Cluster.Status.Controller); diff != "" {
		t.Error(diff)
	}
	if o := loaded.Cluster.Options; o.PodCIDR != "172.16.0.0/16" || len(o.EnableCRDs) != 1 {
		t.Errorf("got %s and %q", o.PodCIDR, o.EnableCRDs)
	}
	wantLines(t, loaded.Warnings, []string{"ignored, as they are kwok's own defaults or have no meaning here: a.yaml: nodeIP; b.yaml: podPlayStageParallelism"})

	in.flags = "--pod-cidr 10.0.0.0/12"
	if got := in.mustLoad(t).Cluster.Options.PodCIDR; got != "10.0.0.0/12" {
		t.Errorf("the flag lost to %s", got)
	}
	if got := (input{files: []string{kind + "options: {cidr: 10.0.0.1/24}"}}).mustLoad(t).Cluster.Options.PodCIDR; got != "10.0.0.0/9" {
		t.Errorf("kwok's default range became the pool %s", got)
	}
	_, err := input{files: []string{kind + "options: {cidr: x}\ntracing: {endpoint: 'localhost:4317'}"}}.load(t)
	if want := "a.yaml: tracing.endpoint: this release does not support it; remove it: the simulator sends no traces\na.yaml: options.cidr: want a range such as 10.0.0.0/16 or fd00::/64, found \"x\""; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestEtcdArchiveIsItsProgram(t *testing.T) {
	enterTempDir(t)
	loaded := input{flags: "--etcd-binary-tar /etcd.tar.gz"}.mustLoad(t)
	if got := loaded.Cluster.Options.EtcdBinary; got != "/etcd.tar.gz#etcd" {
		t.Errorf("got %s", got)
	}
	wantLines(t, loaded.Warnings, []string{"flag --etcd-binary-tar: deprecated"})
}
