package fleet

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// cordoned returns node with its drain begun, or node itself if it has and is still cordoned.
func cordoned(node *corev1.Node, now time.Time) *corev1.Node {
	changed, applied := *node, recordOf(node)
	if node.Spec.Unschedulable && !applied.DrainingSince.IsZero() {
		return node
	}
	if applied.DrainingSince.IsZero() {
		applied.DrainingSince = now.UTC()
	}
	applied.Cordoned = applied.Cordoned || !node.Spec.Unschedulable
	changed.Annotations, changed.Spec.Unschedulable = maps.Clone(node.Annotations), true
	applied.store(node, &changed)
	return &changed
}

// uncordoned returns node with its drain called off, or node itself if there is none. Someone else's cordon stays.
func uncordoned(node *corev1.Node) *corev1.Node {
	changed, applied := *node, recordOf(node)
	if applied.DrainingSince.IsZero() {
		return node
	}
	changed.Annotations, changed.Spec.Unschedulable = maps.Clone(node.Annotations), node.Spec.Unschedulable && !applied.Cordoned
	applied.DrainingSince, applied.Cordoned = time.Time{}, false
	return applied.store(node, &changed)
}
