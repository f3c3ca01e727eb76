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

// tally is the number of a selector's pods on a node, at one of its generations.
type tally struct {
	generation int64
	pods       int
}

// spreadScores returns PodTopologySpread's weighted scores under its default
// constraints, or nil if nothing groups the pod with others. Upstream goes
// through every pod of the cluster for this; here only changed nodes are counted.
func (m *memory) spreadScores(pod *corev1.Pod, candidates []int) []int64 {
	core, apps := m.listers.Core().V1(), m.listers.Apps().V1()
	selector := helper.DefaultSelector(pod, core.Services().Lister(), core.ReplicationControllers().Lister(),
		apps.ReplicaSets().Lister(), apps.StatefulSets().Lister())
	if selector.Empty() {
		return nil
	}
	tallies := perNode[tally](m.selectors, pod.Namespace+"/"+selector.String(), len(m.nodes))
	needed := sketchSelector(selector)
	kinOn := func(at int) int {
		if !m.places[at].podLabels.covers(needed) {
			return 0
		}
		if generation := m.places[at].generation; tallies[at].generation != generation {
			tallies[at] = tally{generation, countKin(m.nodes[at], pod.Namespace, selector)}
		}
		return tallies[at].pods
	}

	// Nodes with no zone count as one more zone, though they get no score for it.
	kinInZone := map[string]int{}
	for _, at := range candidates {
		kinInZone[m.places[at].zone] = 0
	}
	hostWeight, zoneWeight := math.Log(float64(len(candidates)+2)), math.Log(float64(len(kinInZone)+2))
	if slices.ContainsFunc(candidates, func(at int) bool { return m.places[at].hasZone }) {
		required := nodeaffinity.GetRequiredNodeAffinity(pod)
		for at, node := range m.nodes {
			if kin := kinOn(at); kin > 0 {
				if allowed, _ := required.Match(node.Node()); allowed { // A faulty term matches nothing.
					kinInZone[m.places[at].zone] += kin
				}
			}
		}
	}

	scores := make([]int64, len(candidates))
	for index, at := range candidates {
		crowding := 0.0
		if m.places[at].hasHost {
			crowding += float64(kinOn(at))*hostWeight + (hostSkew - 1)
		}
		if m.places[at].hasZone {
			crowding += float64(kinInZone[m.places[at].zone])*zoneWeight + (zoneSkew - 1)
		}
		scores[index] = int64(math.Round(crowding))
	}
	least, most := slices.Min(scores), slices.Max(scores)
	for index, crowding := range scores {
		score := fwk.MaxScore
		if most > 0 {
			score = fwk.MaxScore * (most + least - crowding) / most
		}
		scores[index] = score * m.spreadWeight
	}
	return scores
}

func countKin(node fwk.NodeInfo, namespace string, selector labels.Selector) (count int) {
	for _, info := range node.GetPods() {
		if pod := info.GetPod(); pod.Namespace == namespace && pod.DeletionTimestamp == nil && selector.Matches(labels.Set(pod.Labels)) {
			count++
		}
	}
	return count
}
