package fleet

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// wantedStatus describes a fleet that has these nodes. blocker, if set, says why one of them cannot be written.
func wantedStatus(fleet *v1alpha1.NodeFleet, plan *plan, nodes []*corev1.Node, blocker string) v1alpha1.NodeFleetStatus {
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
	progress := fmt.Sprintf("%d of %d nodes are Ready", status.ReadyReplicas, t.replicas)
	switch {
	case blocker != "":
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, "Blocked", blocker)
	case len(nodes) != t.replicas:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, "Scaling", progress)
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
	return index >= t.replicas || t.withStatus(t.withSpec(node, index)) != node
}

// isReady is false for a node that is being deleted.
func isReady(node *corev1.Node) bool {
	return node.DeletionTimestamp == nil && kubestatus.NodeReady(node)
}
