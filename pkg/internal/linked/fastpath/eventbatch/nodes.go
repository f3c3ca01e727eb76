package eventbatch

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// nodeOf returns nil for an object of another kind.
func nodeOf(object any) *corev1.Node {
	if unknown, missed := object.(cache.DeletedFinalStateUnknown); missed {
		object = unknown.Obj
	}
	node, _ := object.(*corev1.Node)
	return node
}

// healthChanged reports a change of what decides whether pods may run on a node:
// its conditions, its taints, a cordon, or its deletion. A side is nil where the node does not exist.
func healthChanged(before, after *corev1.Node) bool {
	if before == nil {
		// A node that has not reported yet will soon, and that event brings this one along.
		return len(after.Status.Conditions) > 0
	}
	sameStatus := func(a, b corev1.NodeCondition) bool { return a.Type == b.Type && a.Status == b.Status }
	sameTaint := func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }
	return after == nil || before.Spec.Unschedulable != after.Spec.Unschedulable ||
		!slices.EqualFunc(before.Status.Conditions, after.Status.Conditions, sameStatus) ||
		!slices.EqualFunc(before.Spec.Taints, after.Spec.Taints, sameTaint)
}
