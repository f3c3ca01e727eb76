package node

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// Scope selects the managed nodes.
type Scope struct{ simconfig.NodeScope }

// infoOf is zero for a node that is nil or outside s.
func (s Scope) infoOf(node *corev1.Node) Info {
	if !s.contains(node) {
		return Info{}
	}
	return infoOf(node)
}

func (s Scope) contains(node *corev1.Node) bool { return node != nil && s.Contains(&node.ObjectMeta) }
