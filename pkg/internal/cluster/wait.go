package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/pager"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/scale"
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

	steps := []step{{do: func(ctx context.Context, _ func(int, int)) error { return c.withinQuota(ctx, c.waitHealthy) }}}
	if nodes > 0 {
		steps = append(steps, step{
			title:  fmt.Sprintf("Waiting for %s to be Ready", ui.Count(nodes, "node")),
			script: []string{remark("Wait until the nodes are Ready")},
			do: func(ctx context.Context, progress func(int, int)) error {
				return c.withinQuota(ctx, func(ctx context.Context) error { return c.waitNodes(ctx, nodes, progress) })
			},
		})
	}
	return c.manager.run(ctx, append(steps, further...)...)
}

func (c *Cluster) waitHealthy(ctx context.Context) error {
	awaited := "waiting for the components' health checks"
	for {
		if err := c.RequireRunning(); err != nil {
			return err
		}
		status := c.Status(ctx)
		if status.State == daemonapi.Ready {
			return nil
		}
		awaited = cmp.Or(status.unready(), awaited)
		if !interrupt.Sleep(ctx, 100*time.Millisecond) {
			return timedOut(ctx, context.Cause(ctx), awaited)
		}
	}
}

// awaitComponents makes a call to the daemon that returns when components are healthy.
func (c *Cluster) awaitComponents(ctx context.Context, call func(context.Context) error) error {
	err := c.withinQuota(ctx, call)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return c.withUnready(context.WithoutCancel(ctx), context.Cause(ctx))
	}
	return err
}

// waitNodes returns once that many of the --nodes can take pods, or are meant to be down.
func (c *Cluster) waitNodes(ctx context.Context, wanted int, progress func(done, total int)) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	done, pending := sets.New[string](), sets.New[string]()
	// The server ends a watch that falls behind, and a new one starts with every node.
	for ctx.Err() == nil {
		watch, err := client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{LabelSelector: scale.GroupLabel + "=" + nodeGroup})
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		for event := range watch.ResultChan() {
			switch node, ok := event.Object.(*corev1.Node); {
			case !ok:
			case event.Type == apiwatch.Deleted:
				pending.Delete(node.Name)
				done.Delete(node.Name)
			case takesPods(node) || c.staysDown(node):
				pending.Delete(node.Name)
				progress(done.Insert(node.Name).Len(), wanted)
			case !done.Has(node.Name):
				pending.Insert(node.Name)
			}
			if done.Len() >= wanted {
				watch.Stop()
				return nil
			}
		}
	}
	awaited := fmt.Sprintf("%d of %d nodes are Ready", done.Len(), wanted)
	if names := sets.List(pending); len(names) > 0 {
		awaited += "; waiting for " + names[0]
		if len(names) > 1 {
			awaited += fmt.Sprintf(" and %d more", len(names)-1)
		}
	}
	return timedOut(ctx, context.Cause(ctx), awaited)
}

// restoredNodeSteps note which nodes of a snapshot are down, by a fault, a rule or a stage.
func (c *Cluster) restoredNodeSteps() []step {
	if c.Config.Options.FromSnapshot == "" {
		return nil
	}
	return []step{{do: func(ctx context.Context, _ func(int, int)) error {
		c.restoredDown = sets.New[string]()
		return c.eachNode(ctx, "", func(node *corev1.Node) {
			if slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
				return condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue
			}) {
				c.restoredDown.Insert(node.Name)
			}
		})
	}}}
}

func (c *Cluster) eachNode(ctx context.Context, selector string, visit func(*corev1.Node)) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	err = pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Nodes().List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(node runtime.Object) error {
		visit(node.(*corev1.Node))
		return nil
	})
	return timedOut(ctx, err, "waiting for the list of nodes")
}

// staysDown reports whether the user has asked for a node that is not Ready, so that a create must not wait for it.
func (c *Cluster) staysDown(node *corev1.Node) bool {
	return c.restoredDown.Has(node.Name) || fault.Active(node.Annotations, fault.DownTypes, time.Now())
}

func takesPods(node *corev1.Node) bool {
	return kubestatus.NodeReady(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
}
