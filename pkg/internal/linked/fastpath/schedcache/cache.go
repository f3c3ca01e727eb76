package schedcache

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/lru"
)

// Each costs up to 100 bytes a node. Controllers make the pods of a few workloads at a time.
const (
	mostShapes    = 32
	mostSelectors = 128
)

// memory is what one profile keeps between cycles. Its slices are in the order of nodes.
type memory struct {
	// wideFilters and wideScorers may look beyond the pod and one node.
	wideFilters, wideScorers sets.Set[string]
	spreadWeight             int64
	listers                  informers.SharedInformerFactory

	nodes     []fwk.NodeInfo
	index     map[fwk.NodeInfo]int
	places    []place
	shapes    *lru.Cache
	selectors *lru.Cache
}

// answer is what the local plugins said of one shape on one node, and at which of its generations.
type answer struct {
	fitsAt, scoredAt int64
	raw              rawScores
}

// place is where a node lies for the default spreading.
type place struct {
	generation       int64
	zone             string
	hasHost, hasZone bool
	podLabels        labelSketch
}

func newMemory(plugins *config.Plugins, listers informers.SharedInformerFactory) *memory {
	m := &memory{
		wideFilters: namesOf(plugins.Filter).Delete(names.NodeName, names.NodeUnschedulable, names.TaintToleration,
			names.NodeAffinity, names.NodePorts, names.NodeResourcesFit, names.NodeDeclaredFeatures),
		// DynamicResources and VolumeBinding give 0 to a pod that has a shape. ImageLocality reads the
		// number of nodes, and how many had an image when the node last changed.
		wideScorers: namesOf(plugins.Score).Delete(names.TaintToleration, names.NodeAffinity, names.NodeResourcesFit,
			names.NodeResourcesBalancedAllocation, names.DynamicResources, names.VolumeBinding, names.ImageLocality),
		listers: listers, shapes: lru.New(mostShapes), selectors: lru.New(mostSelectors),
	}
	for _, plugin := range plugins.Score.Enabled {
		if plugin.Name == names.PodTopologySpread {
			m.spreadWeight = int64(plugin.Weight)
		}
	}
	return m
}

func namesOf(plugins config.PluginSet) sets.Set[string] {
	all := sets.New[string]()
	for _, plugin := range plugins.Enabled {
		all.Insert(plugin.Name)
	}
	return all
}

// see takes a cycle's nodes. When one has come or gone, all is forgotten.
func (m *memory) see(nodes []fwk.NodeInfo) {
	if !slices.Equal(m.nodes, nodes) {
		m.nodes, m.index, m.places = slices.Clone(nodes), make(map[fwk.NodeInfo]int, len(nodes)), make([]place, len(nodes))
		for at, node := range nodes {
			m.index[node] = at
		}
		m.shapes.Clear()
		m.selectors.Clear()
	}
	for at, node := range nodes {
		if known := &m.places[at]; known.generation != node.GetGeneration() {
			known.generation, known.podLabels = node.GetGeneration(), sketchPods(node)
			_, known.hasHost = node.Node().Labels[corev1.LabelHostname]
			known.zone, known.hasZone = node.Node().Labels[corev1.LabelTopologyZone]
		}
	}
}

func (m *memory) answersFor(shape string) []answer {
	return perNode[answer](m.shapes, shape, len(m.nodes))
}

// perNode returns the entries under key. New ones are zero, which no generation is.
func perNode[T any](recent *lru.Cache, key string, nodes int) []T {
	cached, _ := recent.Get(key)
	entries, ok := cached.([]T)
	if !ok {
		entries = make([]T, nodes)
		recent.Add(key, entries)
	}
	return entries
}
