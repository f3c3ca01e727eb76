package node

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Holds reports whether the node with this metadata is in the scope.
func (s Scope) Holds(node *metav1.ObjectMeta) bool { return s.holds(&corev1.Node{ObjectMeta: *node}) }
