package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/internal/control"
	"github.com/kwokctl/kwokctl/pkg/internal/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/observed"
	"github.com/kwokctl/kwokctl/pkg/internal/scale"
	"github.com/kwokctl/kwokctl/pkg/internal/ui"
)

// Deadlines bound a create or a start. Zero means no bound of the user's.
type Deadlines struct {
	// Timeout covers all but the last wait, and that too if Wait is zero.
	Timeout time.Duration
	// Wait covers the last wait: for every health check, and for the nodes to be Ready.
	Wait time.Duration
}

// defaultWait keeps a cluster that can never become usable from holding a job for good.
const defaultWait = 10 * time.Minute

func (d Deadlines) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if d.Timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, d.Timeout, fmt.Errorf("not done within --timeout %s: allow more time", d.Timeout))
}

// waitUsable is the last step of a create or a start. limited is ctx with the Timeout.
func (c *Cluster) waitUsable(ctx, limited context.Context, deadlines Deadlines, nodes int, further ...step) error {
	wait := deadlines.Wait
	if wait == 0 {
		ctx, wait = limited, defaultWait
	}
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("not ready within --wait %s: allow more time", wait))
	defer cancel()

	var stuck string
	steps := []step{{do: func(ctx context.Context, _ func(int, int)) error { return c.waitHealthy(ctx, &stuck) }}}
	if nodes > 0 {
		steps = append(steps, step{
			title:  fmt.Sprintf("Waiting for %s to be Ready", ui.Count(nodes, "node")),
			script: []string{remark("Wait until the nodes are Ready")},
			do: func(ctx context.Context, progress func(int, int)) error {
				return c.waitNodes(ctx, nodes, func(ready int) {
					stuck = fmt.Sprintf("%d of %d nodes are Ready", ready, nodes)
					progress(ready, nodes)
				})
			},
		})
	}
	err := c.manager.run(ctx, append(steps, further...)...)
	if err != nil && stuck != "" {
		return fmt.Errorf("%w (%s)", err, stuck)
	}
	return err
}

func (c *Cluster) waitHealthy(ctx context.Context, stuck *string) error {
	for {
		if err := c.RequireRunning(); err != nil {
			return err
		}
		status := c.Status(ctx)
		if status.State == control.Ready {
			*stuck = ""
			return nil
		}
		*stuck = cmp.Or(status.unready(), *stuck)
		if !interrupt.Sleep(ctx, 100*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}

// waitNodes returns once that many of the --nodes can take pods.
func (c *Cluster) waitNodes(ctx context.Context, wanted int, progress func(ready int)) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	ready := sets.New[string]()
	// The server ends a watch that falls behind, and a new one starts with every node.
	for ctx.Err() == nil {
		watch, err := client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{LabelSelector: scale.GroupLabel + "=" + nodeGroup})
		if err != nil {
			return err
		}
		for event := range watch.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok && takesPods(node) {
				progress(ready.Insert(node.Name).Len())
			}
			if ready.Len() >= wanted {
				watch.Stop()
				return nil
			}
		}
	}
	return context.Cause(ctx)
}

func takesPods(node *corev1.Node) bool {
	return observed.NodeReady(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
}
