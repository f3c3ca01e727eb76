package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

func TestAddOnOptions(t *testing.T) {
	enterTempDir(t)
	loaded := testutil.Must(input{
		flags: "--enable kueue,lws,jobset,scheduler-plugins --disable lws --run-image */jobset:*",
		env:   map[string]string{"KWOK_KUEUE_VERSION": "0.17.0", "KWOK_SCHEDULER_PLUGINS_IMAGE_PREFIX": "example.test/mirror/"},
	}.load(t))(t)
	o := loaded.Cluster.Options
	kueue := config.AddOns(o)[2]
	got := [][]string{o.Enable, o.RunImages, kueue.Sources, {o.KubeSchedulerBinary}}
	want := [][]string{
		{"scheduler-plugins", "jobset", "kueue"},
		{"*/jobset:*", "example.test/mirror/controller:v0.34.7", "registry.k8s.io/kueue/kueue:v0.17.0"},
		{"https://github.com/kubernetes-sigs/kueue/releases/download/v0.17.0/manifests.yaml"},
		{"image://example.test/mirror/kube-scheduler:v0.34.7"},
	}
	if diff := cmp.Diff(want, got); diff != "" || o.Nodes != 1 || o.LWSVersion != "" {
		t.Errorf("%d nodes, lws %q: %s", o.Nodes, o.LWSVersion, diff)
	}

	plain := testutil.Must(input{env: map[string]string{"KWOK_LWS_IMAGE": "example.test/lws:1"}}.load(t))(t)
	if got := strings.Join(plain.Warnings, ""); got != "KWOK_LWS_IMAGE: has no effect, as lws is disabled" || plain.Cluster.Options.Nodes != 0 {
		t.Errorf("without add-ons: %d nodes, and the warnings %q", plain.Cluster.Options.Nodes, got)
	}
	if got := strings.Join(loaded.Unapplied(plain.Cluster), ","); !strings.Contains(got, "flag --enable") {
		t.Errorf("a cluster without add-ons lacks only %s", got)
	}
}

func TestAddOnsThatCouldNotRun(t *testing.T) {
	enterTempDir(t)
	for want, in := range map[string]input{
		"needs a node":                    {flags: "--enable lws --nodes 0"},
		"needs kube-scheduler":            {flags: "--enable lws --disable kube-scheduler"},
		"component lws: runtime podman":   {flags: "--enable lws --runtime podman"},
		"want a release with its patch":   {flags: "--enable lws", env: map[string]string{"KWOK_LWS_VERSION": "latest"}},
		"want an image as a pod names it": {flags: "--enable lws", env: map[string]string{"KWOK_LWS_IMAGE": "lws:1#/manager"}},
	} {
		if _, err := in.load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
