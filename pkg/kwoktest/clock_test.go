//go:build e2e

package kwoktest_test

import (
	"context"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/pkg/kwoktest"
)

func TestVirtualClock(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	cluster := kwoktest.New(t, kwoktest.WithNodes(1), kwoktest.WithVirtualClock())
	kwokctl(t, cluster, "kubectl", "run", "batch", "--image=example.test/app", "--restart=Never", "--annotations=kwokctl.dev/run-time=20m")
	before, err := cluster.Now(ctx)
	must(t, err)

	for _, want := range []string{"Running", "Succeeded"} {
		must(t, cluster.Advance(ctx, 15*time.Minute))
		wantText(t, kwokctl(t, cluster, "kubectl", "get", "pod", "batch", "-o=jsonpath={.status.phase}"), want)
	}
	after, err := cluster.Now(ctx)
	must(t, err)
	if passed := after.Sub(before); passed < 30*time.Minute || passed > 35*time.Minute {
		t.Errorf("two advances of 15m took %s of the cluster's time", passed)
	}

	if err := cluster.Advance(ctx, -time.Hour); err == nil {
		t.Error("the clock went back")
	} else {
		wantText(t, err.Error(), "only goes forward")
	}
}
