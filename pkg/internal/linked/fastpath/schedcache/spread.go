package schedcache

import (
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
// constraints, or nil if nothing groups the pod with others. Upstream goes
// through every pod of the cluster for this; here only changed nodes are counted.
func (m *profileCache) spreadScores(pod *corev1.Pod, candidates []int) []int64 {
	core, apps := m.listers.Core().V1(), m.listers.Apps().V1()
	selector := helper.DefaultSelector(pod, core.Services().Lister(), core.ReplicationControllers().Lister(),
		apps.ReplicaSets().Lister(), apps.StatefulSets().Lister())
	if selector.Empty() {
		return nil
	}
	counts := perNode[podCount](m.selectors, pod.Namespace+"/"+selector.String(), len(m.nodes))
	needed := filterOfSelector(selector)
	matchingOn := func(at int) int {
		if !m.topology[at].podLabels.covers(needed) {
			return 0
		}
		if generation := m.topology[at].generation; counts[at].generation != generation {
			counts[at] = podCount{generation, countMatching(m.nodes[at], pod.Namespace, selector)}
		}
		return counts[at].pods
	}

	// Nodes with no zone count as one more zone, though they get no score for it.
	matchingInZone := map[string]int{}
	for _, at := range candidates {
		matchingInZone[m.topology[at].zone] = 0
	}
	hostWeight, zoneWeight := math.Log(float64(len(candidates)+2)), math.Log(float64(len(matchingInZone)+2))
	if slices.ContainsFunc(candidates, func(at int) bool { return m.topology[at].hasZone }) {
		required := nodeaffinity.GetRequiredNodeAffinity(pod)
		for at, node := range m.nodes {
			if matching := matchingOn(at); matching > 0 {
				if allowed, _ := required.Match(node.Node()); allowed { // An invalid term matches nothing.
					matchingInZone[m.topology[at].zone] += matching
				}
			}
		}
	}

	scores := make([]int64, len(candidates))
	for index, at := range candidates {
		raw := 0.0
		if m.topology[at].hasHost {
			raw += float64(matchingOn(at))*hostWeight + (hostSkew - 1)
		}
		if m.topology[at].hasZone {
			raw += float64(matchingInZone[m.topology[at].zone])*zoneWeight + (zoneSkew - 1)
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
