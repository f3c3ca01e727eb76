package schedcache

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
)

// The maxSkew of the two constraints that a pod with none of its own is given.
const hostSkew, zoneSkew = 3, 5

// podCount is the number of a selector's pods on a node, at one of its generations.
type podCount struct {
	generation int64
	pods       int
}

// spreadScores returns PodTopologySpread's weighted scores under its default
// constraints, or nil if the pod has its own or nothing groups it with others. Upstream goes
// through every pod of the cluster for this; here only changed nodes are counted.
func (m *profileCache) spreadScores(pod *corev1.Pod, candidates []int) []int64 {
	if len(pod.Spec.TopologySpreadConstraints) > 0 {
		return nil
	}
	core, apps := m.listers.Core().V1(), m.listers.Apps().V1()
	selector := helper.DefaultSelector(pod, core.Services().Lister(), core.ReplicationControllers().Lister(),
		apps.ReplicaSets().Lister(), apps.StatefulSets().Lister())
	if selector.Empty() {
		return nil
	}
	counts := perNode[podCount](m.selectors, pod.Namespace+"/"+selector.String(), len(m.nodes))
	needed := filterOfSelector(selector)
	matchingOn := func(at int) int {
		if !m.summaries[at].podLabels.covers(needed) {
			return 0
		}
		if generation := m.summaries[at].generation; counts[at].generation != generation {
			counts[at] = podCount{generation, countMatching(m.nodes[at], pod.Namespace, selector)}
		}
		return counts[at].pods
	}

	hosts, zones := m.topologyOf(corev1.LabelHostname), m.topologyOf(corev1.LabelTopologyZone)
	// Upstream counts the nodes with no zone as one with an empty name, though they get no score for it.
	zoneOf := func(at int) int32 { return cmp.Or(zones.domains[at], zones.values[""]) }
	matchingInZone, isCandidate, zoneCount, zoned := make([]int, zones.size()), make([]bool, zones.size()), 0, false
	for _, at := range candidates {
		if zoned = zoned || zones.domains[at] != noDomain; !isCandidate[zoneOf(at)] {
			isCandidate[zoneOf(at)] = true
			zoneCount++
		}
	}
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	for at := 0; zoned && at < len(m.nodes); at++ {
		if matching := matchingOn(at); matching > 0 {
			if allowed, _ := required.Match(m.nodes[at].Node()); allowed { // An invalid term matches nothing.
				matchingInZone[zoneOf(at)] += matching
			}
		}
	}

	hostWeight, zoneWeight := math.Log(float64(len(candidates)+2)), math.Log(float64(zoneCount+2))
	scores := make([]int64, len(candidates))
	for index, at := range candidates {
		raw := 0.0
		if hosts.domains[at] != noDomain {
			raw += float64(matchingOn(at))*hostWeight + (hostSkew - 1)
		}
		if zones.domains[at] != noDomain {
			raw += float64(matchingInZone[zones.domains[at]])*zoneWeight + (zoneSkew - 1)
		}
		scores[index] = int64(math.Round(raw))
	}
	lowest, highest := slices.Min(scores), slices.Max(scores)
	for index, raw := range scores {
		score := fwk.MaxScore
		if highest > 0 {
			score = fwk.MaxScore * (highest + lowest - raw) / highest
		}
		scores[index] = score * m.spreadWeight
	}
	return scores
}

func countMatching(node fwk.NodeInfo, namespace string, selector labels.Selector) (count int) {
	for _, info := range node.GetPods() {
		if pod := info.GetPod(); pod.Namespace == namespace && pod.DeletionTimestamp == nil && selector.Matches(labels.Set(pod.Labels)) {
			count++
		}
	}
	return count
}
