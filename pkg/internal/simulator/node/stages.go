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

// author says who writes the status of a node that has no fault.
type author int

const (
	// byKubelet is the built-in behaviour, where there are no Node stages.
	byKubelet author = iota
	// byKubeletAmongStages is the built-in behaviour, for a node that no stage of an overlay matches.
	byKubeletAmongStages
	byStages
)

// plan returns the step that node needs, and plays its stages on the way.
func (c *Controller) plan(ctx context.Context, node *corev1.Node, rules rule.Set) (step, error) {
	planBy := func(author author) (step, error) {
		planner := c.planner
		planner.author = author
		next, err := planner.next(node, rules, time.Now())
		if err != nil {
			return step{}, workloop.ErrBehind // The event handler has yet to see this node, or has seen it go.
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
	// Stages are to see what rules give. An address may wait, as most stages
	// write it themselves, but NodeIP cannot give one of each family.
	if next.part != partNone && (len(next.network.Addresses) > 1 || !maps.Equal(next.node.Labels, node.Labels) || !maps.Equal(next.node.Annotations, node.Annotations)) {
		return next, nil
	}

	network := stages.Network{NodeName: cmp.Or(c.planner.settings.Endpoint.Hostname, node.Name), NodePort: next.node.Status.DaemonEndpoints.KubeletEndpoint.Port}
	if addresses := internalIPs(next.node); len(addresses) > 0 {
		network.NodeIP = addresses[0]
	}
	turn, err := c.stages.Play(ctx, node, network)
	switch {
	case err != nil:
		return step{}, err
	case !turn.Taken:
		return planBy(byKubeletAmongStages)
	case turn.Outdated:
		next.part, next.node = partNone, node
	}
	next.stranded = !turn.Matched && findCondition(&node.Status, corev1.NodeReady) == nil
	if turn.Again > 0 {
		next.wakeAt(time.Now().Add(turn.Again))
	}
	return next, nil
}

// hold records whether something keeps the status from stages, and whether they had made the node Ready.
func (d *draft) hold(held, booting bool) {
	ready := findCondition(&d.Status, corev1.NodeReady)
	d.record.Held = held
	d.record.Booted = d.record.Booted || held && !booting && ready != nil && ready.Status == corev1.ConditionTrue
}

// overrulesKubelet reports whether a rule sets a condition that stages would set too.
func overrulesKubelet(gifts rule.Gifts) bool {
	return len(gifts.Conditions) > 0 && slices.ContainsFunc(kubeletConditions(), func(own kubeletCondition) bool {
		_, given := gifts.Conditions[own.kind]
		return given
	})
}

// assistStages edits the status in place. It adds what pods, logs and rules need, whatever stages write.
func (d *draft) assistStages(settings Settings, network Network, gifts rule.Gifts, now time.Time) {
	if !hasAddress(&d.Status, corev1.NodeInternalIP) || settings.Guest {
		d.publishEndpoint(settings, network.Addresses)
	}
	port := &d.Status.DaemonEndpoints.KubeletEndpoint.Port
	*port = cmp.Or(*port, settings.KubeletPort)
	if d.Status.NodeInfo.KubeletVersion != "" {
		d.followKubeletVersion(settings.KubeletVersion)
	}
	if len(gifts.Conditions)+len(d.record.Given.Conditions) > 0 {
		before := conditionValues(&d.Status)
		d.giveConditions(before, maps.Clone(before), gifts.Conditions, nil, now)
	}
}
