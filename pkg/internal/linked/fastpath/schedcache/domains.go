package schedcache

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
)

// domainSearch looks for the domains of one required spread constraint.
type domainSearch struct {
	occupancy
	// counted have a node that the constraint surely counts.
	counted []bool
	// emptyWanted is how many more without a related pod the plugin must see.
	emptyWanted int
}

// emptyDomains keep the least count at 0, whatever minDomains is, also when preemption tries pods on a node of one of them.
const emptyDomains = 2

// withDomainsOf adds to the related nodes enough of the others for PodTopologySpread to find the least count of pods in a domain.
func (r *relatedPods) withDomainsOf(pod *corev1.Pod, all []fwk.NodeInfo) []fwk.NodeInfo {
	var searches []*domainSearch
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			domains := r.occupancy(constraint.TopologyKey)
			searches = append(searches, &domainSearch{domains, make([]bool, domains.size()), emptyDomains})
		}
	}
	if searches == nil {
		return nil
	}
	nodes, affinity := r.nodes(), nodeaffinity.GetRequiredNodeAffinity(pod)
	for at, info := range all {
		if !slices.ContainsFunc(searches, func(s *domainSearch) bool { return s.emptyWanted > 0 && !s.counted[s.domains[at]] }) ||
			slices.ContainsFunc(searches, func(s *domainSearch) bool { return s.domains[at] == noDomain }) {
			continue
		}
		if r.viewOf[at] == 0 {
			nodes = append(nodes, &nodeView{NodeInfo: info})
		}
		// A constraint's policies decide whether any other node counts.
		allowed, _ := affinity.Match(info.Node())
		if allowed && !slices.ContainsFunc(info.Node().Spec.Taints, func(taint corev1.Taint) bool { return helper.DoNotScheduleTaintsFilterFunc()(&taint) }) {
			for _, search := range searches {
				search.count(search.domains[at])
			}
		}
	}
	return nodes
}

func (s *domainSearch) count(domain int32) {
	if !s.counted[domain] && !s.occupied[domain] {
		s.emptyWanted--
	}
	s.counted[domain] = true
}
