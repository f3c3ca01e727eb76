package plan

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// withKwoksController plans a cluster whose kwok-controller is kubernetes-sigs/kwok's, and returns that and its configuration file.
func withKwoksController(t *testing.T, flags string, objects ...kwokkind.Object) (Component, string) {
	t.Helper()
	cluster := configured(t, "--kwok-controller-binary /kwok "+flags, "")
	cluster.Status.Programs = []v1alpha1.Program{{Name: componentname.KwokController, Source: "named", Path: "/kwok", StagesOnly: true}}
	plan, err := New(cluster, "/clusters/kwok", Ports{Controller: 1234})
	if err != nil {
		t.Fatal(err)
	}
	plan.Simulator.Kwok.Files = objects
	file, err := ControllerConfig(cluster, "/clusters/kwok", plan.Simulator)
	if err != nil {
		t.Fatal(err)
	}
	component, _ := plan.Component(componentname.KwokController)
	return component, string(file.Content)
}

func TestKwoksControllerGetsOnlyItsOwnFlags(t *testing.T) {
	component, file := withKwoksController(t, "--enable-crds Stage,ClusterExec --extra-args kwok-controller=node-name=localhost")
	want := []string{
		"--cidr=10.0.0.0/9", "--config=/clusters/kwok/kwok-controller.yaml", "--enable-crds=Stage", "--kubeconfig=" + workdir.Dir("/clusters/kwok").ComponentKubeconfig(componentname.KwokController),
		"--node-ip=100.64.0.1",
		"--node-lease-duration-seconds=100", "--node-port=10250", "--server-address=127.0.0.1:1234", "--node-name=localhost",
	}
	if !slices.Equal(component.Args, want) || component.ChildReason != "runs /kwok" || component.Probe.URL != "http://127.0.0.1:1234/readyz" {
		t.Errorf("got %+v", component)
	}
	for _, line := range []string{"manageAllNodes: true", "enableDebuggingHandlers: false", "podPlayStageParallelism: 4"} {
		if !strings.Contains(file, line) {
			t.Errorf("no %q in:\n%s", line, file)
		}
	}
}

func TestKwoksControllerGetsDefaultStages(t *testing.T) {
	mine := &kwok.Stage{}
	mine.Name, mine.Spec.ResourceRef.Kind = "mine", "Pod"
	for _, test := range []struct {
		flags   string
		objects []kwokkind.Object
		want    string
	}{
		{"", nil, "node-initialize node-heartbeat-with-lease pod-ready pod-complete pod-delete"},
		{"--node-lease-duration-seconds 0", []kwokkind.Object{mine, &kwok.ClusterExec{}}, "mine node-initialize node-heartbeat"},
		{"--enable-crds Stage", nil, ""},
	} {
		_, file := withKwoksController(t, test.flags, test.objects...)
		var names []string
		for _, match := range regexp.MustCompile(`(?m)^  name: (.*)`).FindAllStringSubmatch(file, -1) {
			names = append(names, match[1])
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%q: got the stages %q, want %q", test.flags, got, test.want)
		}
	}
}
