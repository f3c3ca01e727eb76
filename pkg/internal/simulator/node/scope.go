package node

import (
	corev1 "k8s.io/api/core/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"
)

// Scope says which nodes are managed: those that meet all of its parts. The zero value holds every node.
type Scope struct {
	Labels, Annotations k8slabels.Selector
	Name                string
}

func (s Scope) holds(node *corev1.Node) bool {
	return (s.Name == "" || s.Name == node.Name) &&
		(s.Labels == nil || s.Labels.Matches(k8slabels.Set(node.Labels))) &&
		(s.Annotations == nil || s.Annotations.Matches(k8slabels.Set(node.Annotations)))
}
