//go:build e2e

package e2e

import (
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TestEmbeddedControlPlaneUnderLoad uses every fast path at once, with enough events to start
// batching. The sandbox fails it for whatever the mutation detector finds, or in `make race` the race detector.
func TestEmbeddedControlPlaneUnderLoad(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--nodes=40", "--explain-scheduling")
	for _, name := range []string{"web", "api"} {
		c.kwokctl("kubectl", "create", "deployment", name, "--image=example.test/app", "--replicas=60")
	}
	c.kwokctl("kubectl", "create", "service", "clusterip", "web", "--tcp=80")
	c.kwokctl("scale", "pod", "--replicas=60")
	c.kwokctl("wait")
	c.kwokctl("kubectl", "set", "image", "deployment/web", "app=example.test/app:2")
	c.kwokctl("kubectl", "taint", "node", "node-000001", "example.test/drained=yes:NoExecute")
	c.kwokctl("kubectl", "delete", "deployment/api", "--cascade=foreground")
	c.kwokctl("scale", "pod", "--replicas=0")
	c.kwokctl("scale", "node", "--replicas=60")
	c.kwokctl("wait")
	if web := testutil.Must(c.client.AppsV1().Deployments("default").Get(t.Context(), "web", metav1.GetOptions{}))(t); web.Status.UpdatedReplicas != 60 {
		t.Errorf("the rollout has not ended: %+v", web.Status)
	}
}
