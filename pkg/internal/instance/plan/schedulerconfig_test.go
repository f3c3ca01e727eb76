package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

func TestSchedulerGetsOnlyTheCopyOfItsConfig(t *testing.T) {
	const patch = `componentsPatches:
- name: kube-scheduler
  extraArgs: [{key: config, value: /etc/mine/config.yaml}]
  extraVolumes: [{hostPath: /host/mine, mountPath: /etc/mine}]`
	if got := SchedulerConfig(configured(t, "", patch)); got != "/host/mine/config.yaml" {
		t.Errorf("the source is %q", got)
	}
	if got := SchedulerConfig(configured(t, "", "")); got != "" {
		t.Errorf("with no file, the source is %q", got)
	}
	scheduler, _ := planned(t, "", patch).Component(componentname.KubeScheduler)
	got := slices.DeleteFunc(scheduler.Args, func(arg string) bool { return !strings.Contains(arg, "config=") })
	if want := []string{"--config=/clusters/kwok/scheduler.yaml"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
