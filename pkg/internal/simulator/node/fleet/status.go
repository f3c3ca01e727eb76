package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// wantedStatus describes a fleet that has these nodes.
func wantedStatus(fleet *v1alpha1.NodeFleet, plan *plan, rolling rollout, nodes []*corev1.Node, waits waits) v1alpha1.NodeFleetStatus {
	status := v1alpha1.NodeFleetStatus{
		ObservedGeneration: fleet.Generation,
		Replicas:           int32(len(nodes)),
		Selector:           v1alpha1.FleetLabel + "=" + fleet.Name,
		Conditions:         slices.Clone(fleet.Status.Conditions),
	}
	for _, node := range nodes {
		if isReady(node) {
			status.ReadyReplicas++
		}
	}
	set := func(kind string, value metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: reason, ObservedGeneration: fleet.Generation,
			Message: fmt.Sprintf("%.2000s", message), // It may quote any amount of the user's text.
		})
	}
	if plan.template == nil {
		set(v1alpha1.ConditionAccepted, metav1.ConditionFalse, plan.reason, plan.message)
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, "Refused", plan.message)
		return status
	}
	set(v1alpha1.ConditionAccepted, metav1.ConditionTrue, "Accepted", "")

	t := plan.template
	status.OutdatedReplicas = int32(rolling.outdated)
	for _, node := range nodes {
		if _, index := splitName(node.Name); plan.retires(node, index, rolling) {
			status.DrainingReplicas++
		}
	}
	progress := fmt.Sprintf("%d of %d nodes are Ready", status.ReadyReplicas, max(t.replicas+rolling.surge, len(nodes)))
	// The last node of a rolling update may still be starting when none is outdated any more.
	before := meta.FindStatusCondition(fleet.Status.Conditions, v1alpha1.ConditionReady)
	finishing := t.rolling != nil && before != nil && before.Reason == v1alpha1.ReasonRollingUpdate && int(status.ReadyReplicas) != t.replicas
	switch {
	case waits.blocker != "":
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, "Blocked", waits.blocker)
	case rolling.outdated > 0 || rolling.surge > 0 || finishing:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonRollingUpdate,
			ui.Count(rolling.outdated, "node")+" left to replace; "+cmp.Or(waits.drain, progress))
	case status.DrainingReplicas > 0:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonDraining,
			strings.TrimSuffix(ui.Count(int(status.DrainingReplicas), "node")+" left to remove; "+waits.drain, "; "))
	case len(nodes) != t.replicas:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonScaling, progress)
	case status.ReadyReplicas != status.Replicas:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, "NodesNotReady", progress)
	case slices.ContainsFunc(nodes, t.outdated):
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, "Updating", "an edit has yet to reach every node")
	default:
		set(v1alpha1.ConditionReady, metav1.ConditionTrue, "NodesReady", progress)
	}
	return status
}

func (t *template) outdated(node *corev1.Node) bool {
	_, index := splitName(node.Name)
	return index >= t.replicas || t.withStatus(t.withSpec(uncordoned(node), index)) != node
}

// isReady is false for a node that is being deleted.
func isReady(node *corev1.Node) bool {
	return node.DeletionTimestamp == nil && kubestatus.NodeReady(node)
}
