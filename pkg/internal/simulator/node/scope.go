package node

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
)

// Scope says which nodes are managed: those that meet all of its parts. The zero value holds every node.
type Scope struct {
	Labels, Annotations k8slabels.Selector
	Name                string
	// Disregard takes nodes out again.
	Disregard disregard.Selectors
}

// infoOf is zero for a node that is nil or outside s.
func (s Scope) infoOf(node *corev1.Node) Info {
	if !s.holds(node) {
		return Info{}
	}
	return infoOf(node)
}

func (s Scope) holds(node *corev1.Node) bool { return node != nil && s.Holds(&node.ObjectMeta) }

// Holds reports whether the node with this metadata is in the scope.
func (s Scope) Holds(node *metav1.ObjectMeta) bool {
	return (s.Name == "" || s.Name == node.Name) && !s.Disregard.Match(node) &&
		(s.Labels == nil || s.Labels.Matches(k8slabels.Set(node.Labels))) &&
		(s.Annotations == nil || s.Annotations.Matches(k8slabels.Set(node.Annotations)))
}
