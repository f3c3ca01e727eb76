package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

func TestEtcdSkipsFsyncOnRequest(t *testing.T) {
	const argument = "--unsafe-no-fsync=true"
	if etcd, _ := planned(t, "--unsafe-no-fsync", "").Component(componentname.Etcd); !slices.Contains(etcd.Args, argument) || etcd.ChildReason != "" {
		t.Errorf("got %+v", etcd)
	}

	old := configured(t, "", "")
	old.Status.NoSync, old.Status.Programs = true, []v1alpha1.Program{{Name: componentname.Etcd, Version: "v3.4.9", Source: "named", Path: "/etcd"}}
	plan, err := New(old, "/clusters/kwok", Ports{})
	if err != nil {
		t.Fatal(err)
	}
	if etcd, _ := plan.Component(componentname.Etcd); slices.Contains(etcd.Args, argument) {
		t.Error("a run gives the flag to an etcd that lacks it")
	}
	old.Options.UnsafeNoFsync = true
	if _, err := New(old, "/clusters/kwok", Ports{}); err == nil || !strings.Contains(err.Error(), "needs etcd v3.4.10") {
		t.Errorf("got %v", err)
	}
}
