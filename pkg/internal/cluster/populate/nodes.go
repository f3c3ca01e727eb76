package populate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/pager"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/scaling"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/scale"
)

// nodeGroup is the group that --nodes makes, and that `scale node` continues.
const nodeGroup = "node"

// nodeSteps create the nodes of --nodes.
func (c *populator) nodeSteps(ctx context.Context) ([]step.Step, error) {
	options := c.Config.Options
	if options.Nodes == 0 {
		return nil, nil
	}
	if !slices.Contains(options.Components, componentname.KwokController) {
		return nil, fmt.Errorf("--nodes needs %s, which makes them Ready: enable it, or add nodes later with `kwokctl scale node`", componentname.KwokController)
	}
	request := scale.Request{Resource: nodeGroup, Replicas: uint64(options.Nodes), SerialLength: scaling.DefaultSerialLength}
	if err := c.checkManaged(ctx, request); err != nil {
		return nil, err
	}
	nodes, err := scaling.Step(ctx, request, c.Target)
	return []step.Step{nodes}, err
}

// checkManaged refuses nodes that the simulator would never make Ready.
func (c *populator) checkManaged(ctx context.Context, request scale.Request) error {
	managed, err := plan.ManagedNodes(c.Config)
	if err != nil {
		return err
	}
	job, err := scale.Prepare(ctx, request)
	if err != nil {
		return err
	}
	example, err := job.Example()
	if err != nil {
		return err
	}
	var first metav1.PartialObjectMetadata
	if err := json.Unmarshal(example, &first); err != nil {
		return err
	}
	other := first.ObjectMeta
	other.Name += "-other"
	if !managed(first.ObjectMeta) || (request.Replicas > 1 && !managed(other)) {
		return fmt.Errorf("the --nodes would be outside the selector of %s, and so never Ready: create nodes that it selects with kubectl or a NodeFleet", componentname.KwokController)
	}
	return nil
}

// waitNodes waits until that many of the --nodes are schedulable or expected to be down. Unlike an
// informer, it caches no nodes, and fails at once if the API server is gone.
func (c *populator) waitNodes(ctx context.Context, wanted int, progress step.Progress) error {
	client, err := c.Client()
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
			case schedulable(node) || c.expectedDown(node):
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
	return step.TimedOut(ctx, context.Cause(ctx), awaited)
}

// restoredNodeSteps record which nodes of a snapshot are not Ready because of a fault, a rule or a stage.
func (c *populator) restoredNodeSteps() []step.Step {
	if c.Config.Options.FromSnapshot == "" {
		return nil
	}
	return []step.Step{{Do: func(ctx context.Context, _ step.Progress) error {
		clock, err := c.Clock(ctx)
		if err != nil {
			return err
		}
		c.restoredDown, c.lead = sets.New[string](), clock.Lead
		return c.eachNode(ctx, "", func(node *corev1.Node) {
			if slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
				return condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue
			}) {
				c.restoredDown.Insert(node.Name)
			}
		})
	}}}
}

func (c *populator) eachNode(ctx context.Context, selector string, visit func(*corev1.Node)) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	err = pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Nodes().List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(node runtime.Object) error {
		visit(node.(*corev1.Node))
		return nil
	})
	return step.TimedOut(ctx, err, "waiting for the list of nodes")
}

// expectedDown reports whether a node is meant not to be Ready, so that a create must not wait for it.
func (c *populator) expectedDown(node *corev1.Node) bool {
	return c.restoredDown.Has(node.Name) || fault.Active(node.Annotations, fault.DownTypes, time.Now().Add(c.lead))
}

func schedulable(node *corev1.Node) bool {
	return kubestatus.NodeReady(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
}

// nodeWaitSteps wait for the nodes of --nodes.
func (c *populator) nodeWaitSteps() []step.Step {
	nodes := int(c.Config.Options.Nodes)
	if nodes == 0 {
		return nil
	}
	return []step.Step{{
		Title:  fmt.Sprintf("Waiting for %s to be Ready", ui.Count(nodes, "node")),
		Script: []string{step.Comment("Wait until the nodes are Ready")},
		Do: func(ctx context.Context, progress step.Progress) error {
			return c.WithinQuota(ctx, func(ctx context.Context) error { return c.waitNodes(ctx, nodes, progress) })
		},
	}}
}
