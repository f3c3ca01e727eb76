package node

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// conditionEvents are a kubelet's reasons for a condition that turns True and one that turns False, and what it reclaims under that pressure.
var conditionEvents = []struct {
	kind               corev1.NodeConditionType
	set, unset, scarce string
}{
	{corev1.NodeMemoryPressure, "NodeHasInsufficientMemory", "NodeHasSufficientMemory", "memory"},
	{corev1.NodeDiskPressure, "NodeHasDiskPressure", "NodeHasNoDiskPressure", "ephemeral-storage"},
	{corev1.NodePIDPressure, "NodeHasInsufficientPID", "NodeHasSufficientPID", "pids"},
	{corev1.NodeReady, "NodeReady", "NodeNotReady", ""},
}

func statusEvent(node *corev1.Node, reason string) events.Event {
	return events.Event{Type: corev1.EventTypeNormal, Reason: reason, Message: fmt.Sprintf("Node %s status is now: %s", node.Name, reason)}
}

// statusEvents returns a kubelet's events for a write of the status. Those of a new node would be most of its writes, so they need strict.
func statusEvents(before, after *corev1.Node, strict bool) (list []events.Event) {
	from, to := conditionValues(&before.Status), conditionValues(&after.Status)
	if maps.Equal(from, to) && before.Status.NodeInfo.BootID == after.Status.NodeInfo.BootID {
		return nil
	}
	starting := events.Event{Type: corev1.EventTypeNormal, Reason: "Starting", Message: "Starting kubelet."}
	if findCondition(&before.Status, corev1.NodeReady) == nil || !bootedBefore(before) {
		if !strict {
			return nil
		}
		if findCondition(&before.Status, corev1.NodeReady) == nil {
			list = append(list, starting)
		}
	} else if before.Status.NodeInfo.BootID != after.Status.NodeInfo.BootID && after.Annotations[rule.RebootedAnnotation] != "" {
		list = append(list, starting, events.Event{Type: corev1.EventTypeWarning, Reason: "Rebooted",
			Message: fmt.Sprintf("Node %s has been rebooted, boot id: %s", after.Name, after.Status.NodeInfo.BootID)})
	}
	for _, reasons := range conditionEvents {
		switch to[reasons.kind].Status {
		case from[reasons.kind].Status:
		case corev1.ConditionFalse:
			list = append(list, statusEvent(after, reasons.unset))
		case corev1.ConditionTrue:
			if reasons.scarce != "" {
				list = append(list, events.Event{Type: corev1.EventTypeWarning, Reason: "EvictionThresholdMet", Message: "Attempting to reclaim " + reasons.scarce})
			}
			list = append(list, statusEvent(after, reasons.set))
		}
	}
	return list
}

func bootedBefore(node *corev1.Node) bool {
	was := readRecord(node)
	return was.UID == node.UID && was.Booted
}

// noteCordon must be called from the informer's event handler. The node's next sync records the event.
func (c *Controller) noteCordon(before, after *corev1.Node) {
	if before != nil && after != nil && before.UID == after.UID && before.Spec.Unschedulable != after.Spec.Unschedulable {
		c.cordonChanged.Store(after.Name, struct{}{})
	}
}

func (c *Controller) recordCordon(ctx context.Context, node *corev1.Node) {
	if _, changed := c.cordonChanged.Load(node.Name); !changed || c.scope.infoOf(node).Silent {
		return
	}
	if c.cordonChanged.Delete(node.Name); node.Spec.Unschedulable {
		c.record(ctx, node, statusEvent(node, "NodeNotSchedulable"))
	} else {
		c.record(ctx, node, statusEvent(node, "NodeSchedulable"))
	}
}

func (c *Controller) record(ctx context.Context, node *corev1.Node, list ...events.Event) {
	if c.planner.settings.NoEvents {
		return
	}
	for _, e := range list {
		e.About = corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}
		e.Source = corev1.EventSource{Component: "kubelet", Host: node.Name}
		c.events.Record(ctx, e)
	}
}
