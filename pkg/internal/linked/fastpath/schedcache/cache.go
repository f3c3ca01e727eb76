package schedcache

import (
	"maps"
	"slices"

	"k8s.io/client-go/informers"
	"k8s.io/component-base/featuregate"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/lru"
)

// Each entry costs up to 100 bytes a node. Controllers make the pods of a few workloads at a time.
const (
	maxSignatures = 32
	maxSelectors  = 128
)

// profileCache is what one profile keeps between cycles. Its slices are in the order of nodes.
type profileCache struct {
	*plugins
	listers informers.SharedInformerFactory
	// deviceClasses is nil in a release where they provide no extended resources.
	deviceClasses fwk.DeviceClassResolver

	nodes      []fwk.NodeInfo
	index      map[*framework.NodeInfo]int
	summaries  []nodeSummary
	topologies map[string]*topology
	signatures *lru.Cache
	selectors  *lru.Cache
	// scores is reused. The scheduler keeps a cycle's only for pods that all plugins sign, and PodTopologySpread signs none.
	scores []fwk.NodePluginScores
	// viewOf is reused for the relatedPods of each cycle.
	viewOf []int32
}

// nodeResult is what the local plugins returned for one pod signature on one node, and at which of its generations.
type nodeResult struct {
	filteredAt, scoredAt int64
	// rejection is nil if the pod fits.
	rejection *fwk.Status
	raw       rawScores
}

// nodeSummary is what each cycle reads of every node, at one of its generations.
type nodeSummary struct {
	generation int64
	name       string
	// hasTerms says that one of its pods has an affinity to pods.
	hasTerms  bool
	podLabels labelFilter
	// nominatedFor counts down the cycles in which upstream filters the node.
	nominatedFor int
	// pods is nil until a cycle needs it.
	pods *podSummaries
}

func newProfileCache(profile framework.Framework, listers informers.SharedInformerFactory, gates featuregate.FeatureGate) *profileCache {
	m := &profileCache{
		plugins: adaptPlugins(profile), listers: listers, topologies: map[string]*topology{},
		signatures: lru.New(maxSignatures), selectors: lru.New(maxSelectors),
	}
	if gates.Enabled(features.DRAExtendedResource) && profile.SharedDRAManager() != nil {
		m.deviceClasses = profile.SharedDRAManager().DeviceClassResolver()
	}
	return m
}

// update takes a cycle's nodes. When one has been added or removed, it drops what is kept by their order.
func (m *profileCache) update(nodes []fwk.NodeInfo) {
	if !slices.EqualFunc(m.nodes, nodes, func(a, b fwk.NodeInfo) bool { return concrete(a) == concrete(b) }) {
		summaries, index := make([]nodeSummary, len(nodes)), make(map[*framework.NodeInfo]int, len(nodes))
		for at, node := range nodes {
			index[concrete(node)] = at
			if before, known := m.index[concrete(node)]; known {
				summaries[at] = m.summaries[before]
			}
		}
		m.nodes, m.index, m.summaries = slices.Clone(nodes), index, summaries
		m.signatures.Clear()
		m.selectors.Clear()
		clear(m.topologies)
	}
	// Values that no node has any more stay in a topology until it is made again.
	maps.DeleteFunc(m.topologies, func(_ string, t *topology) bool {
		return len(m.topologies) > maxTopologies || t.size() > 2*len(nodes)+2
	})
	for at, node := range nodes {
		if known := &m.summaries[at]; known.generation != concrete(node).Generation {
			*known = nodeSummary{generation: node.GetGeneration(), name: node.Node().Name, podLabels: filterOfPods(node), hasTerms: len(node.GetPodsWithAffinity()) > 0}
			for _, topology := range m.topologies {
				topology.set(at, node.Node())
			}
		}
	}
}

// concrete gives a snapshot's node as a pointer, which is quicker to compare and to look up.
func concrete(node fwk.NodeInfo) *framework.NodeInfo { return node.(*framework.NodeInfo) }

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
