package volume

import (
	"hash/crc32"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// placeAt returns where a volume for a node goes: in its zone, and in its part
// of the allowed topologies. It returns false if the node is outside those.
func placeAt(node *corev1.Node, allowed []corev1.TopologySelectorTerm) (labels.Set, bool) {
	if len(allowed) == 0 {
		allowed = []corev1.TopologySelectorTerm{{}}
	}
	for _, term := range allowed {
		place := labels.Set{}
		if zone, ok := node.Labels[corev1.LabelTopologyZone]; ok {
			place[corev1.LabelTopologyZone] = zone
		}
		within := true
		for _, requirement := range term.MatchLabelExpressions {
			value, ok := node.Labels[requirement.Key]
			within = within && ok && slices.Contains(requirement.Values, value)
			place[requirement.Key] = value
		}
		if within {
			return place, true
		}
	}
	return nil, false
}

// placeAmong chooses by a claim's name among the allowed places that have
// nodes. While none has, it takes the first that is allowed.
func placeAmong(nodes []*corev1.Node, allowed []corev1.TopologySelectorTerm, claim string) labels.Set {
	places := map[string]labels.Set{}
	for _, node := range nodes {
		if place, ok := placeAt(node, allowed); ok {
			places[place.String()] = place
		}
	}
	if names := slices.Sorted(maps.Keys(places)); len(names) > 0 {
		return places[names[crc32.ChecksumIEEE([]byte(claim))%uint32(len(names))]]
	}
	place := labels.Set{}
	for _, requirement := range allowed[0].MatchLabelExpressions {
		place[requirement.Key] = requirement.Values[0]
	}
	return place
}
