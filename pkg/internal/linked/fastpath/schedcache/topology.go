package schedcache

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A topology has each node's domain for one label key. Reading the labels of all nodes in each cycle would miss the CPU's caches.
type topology struct {
	key string
	// domains are in the order of nodes. Each is an index of values, or noDomain.
	domains []int32
	values  map[string]int32
}

// noDomain is that of a node without the label.
const noDomain = 0

// maxTopologies bounds the keys that are kept, and maxClassKeys those by which nodes are compared in one cycle.
const maxTopologies, maxClassKeys = 32, 4

// size is above each domain.
func (t *topology) size() int { return len(t.values) + 1 }

func (t *topology) set(at int, node *corev1.Node) {
	value, labelled := node.Labels[t.key]
	if t.domains[at] = noDomain; labelled {
		if t.values[value] == noDomain {
			t.values[value] = int32(t.size())
		}
		t.domains[at] = t.values[value]
	}
}

func (m *profileCache) topologyOf(key string) *topology {
	if m.topologies[key] == nil {
		made := &topology{key: key, domains: make([]int32, len(m.nodes)), values: map[string]int32{}}
		for at, node := range m.nodes {
			made.set(at, node.Node())
		}
		m.topologies[key] = made
	}
	return m.topologies[key]
}

// occupancy says which domains of a topology have a related pod.
type occupancy struct {
	*topology
	occupied []bool
}

func (m *profileCache) occupancyOf(key string, related *relatedPods) occupancy {
	o := occupancy{topology: m.topologyOf(key)}
	o.occupied = make([]bool, o.size())
	for _, view := range related.views {
		o.occupied[o.domains[view.at]] = true
	}
	return o
}

// A nodeClass is equal for nodes that the plugins which follow selectors cannot tell apart. For each topology
// key that matters to the pod, such nodes are in the same domain, or both in one without related pods.
type nodeClass [maxClassKeys]int32

const emptyDomain, ownClass = -1, -2

// classOf gives a node with related pods a class of its own, and each node if there are too many keys.
func (r *relatedPods) classOf(at int) (class nodeClass) {
	if r.viewOf[at] != 0 || len(r.keys) > maxClassKeys {
		return nodeClass{ownClass, int32(at)}
	}
	for index, key := range r.keys {
		if class[index] = key.domains[at]; class[index] != noDomain && !key.occupied[class[index]] {
			class[index] = emptyDomain
		}
	}
	return class
}

func (r *relatedPods) occupancy(key string) occupancy {
	return r.keys[slices.IndexFunc(r.keys, func(o occupancy) bool { return o.key == key })]
}
