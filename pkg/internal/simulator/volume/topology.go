package volume

import (
	"hash/crc32"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// topologyFor returns the topology of a volume for a node: its zone, and its values
// in the allowed topologies. It returns false if the node is outside those.
func topologyFor(node *corev1.Node, allowed []corev1.TopologySelectorTerm) (labels.Set, bool) {
	if len(allowed) == 0 {
		allowed = []corev1.TopologySelectorTerm{{}}
	}
	for _, term := range allowed {
		topology := labels.Set{}
		if zone, ok := node.Labels[corev1.LabelTopologyZone]; ok {
			topology[corev1.LabelTopologyZone] = zone
		}
		within := true
		for _, requirement := range term.MatchLabelExpressions {
			value, ok := node.Labels[requirement.Key]
			within = within && ok && slices.Contains(requirement.Values, value)
			topology[requirement.Key] = value
		}
		if within {
			return topology, true
		}
	}
	return nil, false
}

// chooseTopology picks, by a hash of the claim's name, one of the
// allowed topologies that have nodes. If none has, it takes the first.
func chooseTopology(nodes []*corev1.Node, allowed []corev1.TopologySelectorTerm, claim string) labels.Set {
	topologies := map[string]labels.Set{}
	for _, node := range nodes {
		if topology, ok := topologyFor(node, allowed); ok {
			topologies[topology.String()] = topology
		}
	}
	if names := slices.Sorted(maps.Keys(topologies)); len(names) > 0 {
		return topologies[names[crc32.ChecksumIEEE([]byte(claim))%uint32(len(names))]]
	}
	topology := labels.Set{}
	for _, requirement := range allowed[0].MatchLabelExpressions {
		topology[requirement.Key] = requirement.Values[0]
	}
	return topology
}
