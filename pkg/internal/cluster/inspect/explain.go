package inspect

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain"
)

// ExplainPod says why a pod was scheduled to its node, or why it is unschedulable.
func ExplainPod(ctx context.Context, c *handle.Cluster, namespace, name string, filter explain.Filter) (*explain.Explanation, error) {
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	pod, err := client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no pod %q in namespace %q: name another namespace with -n; %s lists all pods",
			name, namespace, c.CommandFor("kubectl", "get", "pods", "-A"))
	}
	if err != nil {
		return nil, c.ExplainRefusal(ctx, fmt.Errorf("get pod %q in namespace %q: %w", name, namespace, err))
	}
	explainer := explain.Explainer{Client: client, Filter: filter}
	if c.Config.Options.ExplainScheduling {
		clock, err := c.Clock(ctx)
		if err != nil {
			return nil, err
		}
		explainer.Dir, explainer.Lead = c.Dir.Decisions(), clock.Lead
	}
	return explainer.Pod(ctx, pod)
}
