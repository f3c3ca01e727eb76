package populate

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	kwokctlv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/scale"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
	simulatednode "github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// awaitStage waits until the simulator has accepted a Stage, so that it applies to every later object.
func (c *populator) awaitStage(ctx context.Context, object config.KwokObject) error {
	client, err := handle.NewClient(c.Cluster, crd.NewClient)
	if err != nil {
		return err
	}
	err = wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		current, err := client.Stages.Get(ctx, object.Object.GetName(), metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		accepted := meta.FindStatusCondition(current.Status.Conditions, kwokv1alpha1.ConditionAccepted)
		if accepted == nil || accepted.ObservedGeneration < current.Generation {
			return false, nil
		}
		if accepted.Status == metav1.ConditionFalse {
			return false, fmt.Errorf("%s: Stage %q is refused: %s", object.Source, current.Name, accepted.Message)
		}
		return true, nil
	})
	return step.TimedOut(ctx, err, fmt.Sprintf("waiting for %s to accept Stage %q", componentname.KwokController, object.Object.GetName()))
}

// stagedNodeSteps fail a create whose stages would never make its nodes Ready. They check the first node
// of --nodes and of each fleet, as stages often select by labels.
func (c *populator) stagedNodeSteps(loaded *config.Loaded) []step.Step {
	options := c.Config.Options
	if options.Stages == config.OverlayStages || stage.MakesReady(loaded.Stages, &corev1.Node{}) {
		return nil
	}
	var selectors []string
	if options.Nodes > 0 {
		selectors = append(selectors, scale.GroupLabel+"="+nodeGroup)
	}
	return []step.Step{{Do: func(ctx context.Context, _ step.Progress) error {
		for _, object := range loaded.Objects {
			if object.Kind != kwokctlv1alpha1.NodeFleetKind {
				continue
			}
			fleet, err := c.getStatus(ctx, object.Kind, object.Name)
			if err != nil {
				return err
			}
			if fleet.Spec.Replicas > 0 && fleet.Spec.BootDelay == nil {
				selectors = append(selectors, kwokctlv1alpha1.FleetLabel+"="+object.Name)
			}
		}
		for _, selector := range selectors {
			node, err := c.registeredNode(ctx, selector)
			if err != nil {
				return err
			}
			if !schedulable(node) && !c.expectedDown(node) && !stage.MakesReady(loaded.Stages, node) {
				return fmt.Errorf("the Node stages replace the built-in behaviour, and cannot make node %s Ready: add --stages overlay, or a stage that does", node.Name)
			}
		}
		return nil
	}}}
}

// registeredNode waits for a node that the simulator has registered: it has its pod CIDR, and the rules
// have been applied.
func (c *populator) registeredNode(ctx context.Context, selector string) (node *corev1.Node, err error) {
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, step.DefaultWait, fmt.Errorf("not done within %s", step.DefaultWait))
	defer cancel()
	err = wait.PollUntilContextCancel(ctx, 25*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: 1})
		if err != nil || len(list.Items) == 0 {
			return false, err
		}
		node = &list.Items[0]
		// A pod CIDR alone may come from the controller manager. As a child process, our simulator puts it in an
		// annotation; upstream's controller assigns none.
		hasRange := node.Spec.PodCIDR != "" || node.Annotations[simulatednode.RangesAnnotation] != ""
		return (hasRange && node.Annotations[rule.RecordAnnotation] != "") || c.RunsUpstreamController(), nil
	})
	return node, step.TimedOut(ctx, err, "waiting for a node with the label "+selector+" to get its pod range")
}
