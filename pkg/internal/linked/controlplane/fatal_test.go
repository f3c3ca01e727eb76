package controlplane

import (
	"context"
	"errors"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

func TestComponentOfAStack(t *testing.T) {
	const kubernetes = "k8s.io/kubernetes/"
	for name, test := range map[string]struct {
		stack []string
		want  string
	}{
		"scheduler":  {[]string{kubernetes + "pkg/scheduler/backend/cache.(*cacheImpl).UpdatePod", "k8s.io/client-go/tools/cache.(*processorListener).run"}, componentname.KubeScheduler},
		"controller": {[]string{"k8s.io/apiserver/pkg/quota/v1.Add", kubernetes + "pkg/controller/resourcequota.(*Controller).worker"}, componentname.KubeControllerManager},
		"a request":  {[]string{kubernetes + "pkg/controller/serviceaccount.clientGetter.GetPod", "k8s.io/apiserver/pkg/server/filters.WithWaitGroup"}, componentname.KubeApiserver},
		"a write":    {[]string{"k8s.io/apiserver/pkg/server/filters.WithWaitGroup", "example.test/base/inprocess.(*Transport).RoundTrip", kubernetes + "pkg/controller/job.(*Controller).worker"}, componentname.KubeApiserver},
		"nobody's":   {[]string{"k8s.io/client-go/tools/cache.(*Reflector).Run"}, ""},
	} {
		if got := componentOf(test.stack); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestFatalErrorEndsOnlyItsComponent(t *testing.T) {
	var host Host
	fatal := errors.New("fatal")
	host.failCaller(fatal) // It returns, as no component runs.

	// The test's own stack belongs to the component with no name.
	err := host.runContained(t.Context(), "", func(context.Context) error {
		host.failCaller(fatal)
		t.Error("the goroutine went on")
		return nil
	})
	if !errors.Is(err, fatal) {
		t.Errorf("got %v", err)
	}
}
