package node

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
)

// statusWriter says what writes the status of a node that has no fault.
type statusWriter int

const (
	// byKubelet is the built-in behaviour, where there are no Node stages.
	byKubelet statusWriter = iota
	// byKubeletAmongStages is the built-in behaviour, for a node that no stage of an overlay matches.
	byKubeletAmongStages
	byStages
)

// plan returns the step that node needs, and plays its stages on the way.
func (c *Controller) plan(ctx context.Context, node *corev1.Node, rules rule.Set) (step, error) {
	planBy := func(statusWriter statusWriter) (step, error) {
		planner := c.planner
		planner.statusWriter, planner.workload, planner.sharesIDs = statusWriter, c.workloads.get(node.Name), c.sharesIDs(node)
		next, err := planner.next(node, rules, time.Now())
		if err != nil {
			return step{}, workloop.ErrStale // The event handler has yet to see this node, or has seen it go.
		}
		return next, nil
	}
	key := workloop.Key{Name: node.Name}
	if !c.stages.Active() {
		c.stages.Forget(key)
		return planBy(byKubelet)
	}
	next, err := planBy(byStages)
	if err != nil || !next.staged {
		c.stages.Forget(key)
		return next, err
	}
	// Write the rules' labels and annotations first, so that Stages see them. One address can wait,
	// because most Stages write it themselves, but their NodeIP cannot return one of each family.
	if next.part != partNone && (len(next.network.Addresses) > 1 || !maps.Equal(next.node.Labels, node.Labels) || !maps.Equal(next.node.Annotations, node.Annotations)) {
		return next, nil
	}

	network := stages.Network{NodeName: cmp.Or(c.planner.settings.Endpoint.Hostname, node.Name), NodePort: next.node.Status.DaemonEndpoints.KubeletEndpoint.Port}
	if addresses := internalIPs(next.node); len(addresses) > 0 {
		network.NodeIP = addresses[0]
	}
	result, err := c.stages.Play(ctx, node, network)
	switch {
	case err != nil:
		return step{}, err
	case !result.Handled:
		return planBy(byKubeletAmongStages)
	case result.Outdated:
		next.part, next.node = partNone, node
	}
	next.unmatched = !result.Matched && findCondition(&node.Status, corev1.NodeReady) == nil
	if result.RequeueAfter > 0 {
		next.wakeAt(time.Now().Add(result.RequeueAfter))
	}
	return next, nil
}

// suspendStages records whether Stages are suspended for the node, and whether they had made it Ready.
func (d *draft) suspendStages(suspended, booting bool) {
	ready := findCondition(&d.Status, corev1.NodeReady)
	d.record.StagesSuspended = suspended
	d.record.Booted = d.record.Booted || suspended && !booting && ready != nil && ready.Status == corev1.ConditionTrue
}

// setsKubeletCondition reports whether a rule sets a condition that stages would set too.
func setsKubeletCondition(fields rule.Fields) bool {
	return len(fields.Conditions) > 0 && slices.ContainsFunc(kubeletConditions(), func(own kubeletCondition) bool {
		_, fromRule := fields.Conditions[own.kind]
		return fromRule
	})
}

// completeStagedStatus edits the status in place. It adds what pods, logs and rules need, whatever Stages write.
func (d *draft) completeStagedStatus(settings Settings, network Network, fields rule.Fields, now time.Time) {
	if !hasAddress(&d.Status, corev1.NodeInternalIP) || settings.ExternalCluster {
		d.publishEndpoint(settings, network.Addresses)
	}
	port := &d.Status.DaemonEndpoints.KubeletEndpoint.Port
	*port = cmp.Or(*port, settings.KubeletPort)
	if d.Status.NodeInfo.KubeletVersion != "" {
		d.followKubeletVersion(settings.KubeletVersion)
	}
	if len(fields.Conditions)+len(d.record.Applied.Conditions) > 0 {
		before := conditionValues(&d.Status)
		d.applyConditions(before, maps.Clone(before), fields.Conditions, nil, now)
	}
}
