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

// Each entry costs up to 100 bytes a node. Controllers make the pods of a few workloads at a time.
const (
	maxSignatures = 32
	maxSelectors  = 128
)

// profileCache is what one profile keeps between cycles. Its slices are in the order of nodes.
type profileCache struct {
	// nonLocalFilters and nonLocalScorers may look beyond the pod and one node.
	nonLocalFilters, nonLocalScorers sets.Set[string]
	spreadWeight                     int64
	listers                          informers.SharedInformerFactory

	nodes      []fwk.NodeInfo
	index      map[fwk.NodeInfo]int
	topology   []nodeTopology
	signatures *lru.Cache
	selectors  *lru.Cache
}

// nodeResult is what the local plugins returned for one pod signature on one node, and at which of its generations.
type nodeResult struct {
	fitsAt, scoredAt int64
	raw              rawScores
}

// nodeTopology is what the default spread constraints need of a node.
type nodeTopology struct {
	generation       int64
	zone             string
	hasHost, hasZone bool
	podLabels        labelFilter
}

func newProfileCache(plugins *config.Plugins, listers informers.SharedInformerFactory) *profileCache {
	m := &profileCache{
		nonLocalFilters: namesOf(plugins.Filter).Delete(names.NodeName, names.NodeUnschedulable, names.TaintToleration,
			names.NodeAffinity, names.NodePorts, names.NodeResourcesFit, names.NodeDeclaredFeatures),
		// DynamicResources and VolumeBinding give 0 to a pod that has a signature. ImageLocality reads the
		// number of nodes, and how many had an image when the node last changed.
		nonLocalScorers: namesOf(plugins.Score).Delete(names.TaintToleration, names.NodeAffinity, names.NodeResourcesFit,
			names.NodeResourcesBalancedAllocation, names.DynamicResources, names.VolumeBinding, names.ImageLocality),
		listers: listers, signatures: lru.New(maxSignatures), selectors: lru.New(maxSelectors),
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

// update takes a cycle's nodes. When one has been added or removed, it clears the cache.
func (m *profileCache) update(nodes []fwk.NodeInfo) {
	if !slices.Equal(m.nodes, nodes) {
		m.nodes, m.index, m.topology = slices.Clone(nodes), make(map[fwk.NodeInfo]int, len(nodes)), make([]nodeTopology, len(nodes))
		for at, node := range nodes {
			m.index[node] = at
		}
		m.signatures.Clear()
		m.selectors.Clear()
	}
	for at, node := range nodes {
		if known := &m.topology[at]; known.generation != node.GetGeneration() {
			known.generation, known.podLabels = node.GetGeneration(), filterOfPods(node)
			_, known.hasHost = node.Node().Labels[corev1.LabelHostname]
			known.zone, known.hasZone = node.Node().Labels[corev1.LabelTopologyZone]
		}
	}
}

func (m *profileCache) resultsFor(signature string) []nodeResult {
	return perNode[nodeResult](m.signatures, signature, len(m.nodes))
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
