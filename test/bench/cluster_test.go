package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEnvironIsolatesTheCluster(t *testing.T) {
	c := cluster{subject: subject{env: []string{"KWOK_KUBE_VERSION=v1.2.3"}}, dir: "/d", processes: processes{marker: "M=1"}}
	got := c.environ([]string{"PATH=/bin", "KWOK_RUNTIME=docker", "KWOK_WORKDIR=/mine"})
	want := []string{"PATH=/bin", "KWOK_KUBE_VERSION=v1.2.3", "KWOK_WORKDIR=/d/work", "KUBECONFIG=/d/kubeconfig", "KUBECACHEDIR=/d/kubectl-cache", "M=1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
