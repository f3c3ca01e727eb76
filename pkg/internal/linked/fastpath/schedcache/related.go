package schedcache

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// relatedPods are those that one of a pod's selectors may match, or that have a selector which may match the pod.
// Spreading and affinity add up what such pods contribute, so the rest can be left out.
type relatedPods struct {
	// views are of the nodes that have one.
	views []*nodeView
	// viewOf is in the order of nodes. It has one more than the index of each node's view, or 0.
	viewOf []int32
	// keys are the topology keys of the pod's selectors, and of those that may match it.
	keys []occupancy
}

func (r *relatedPods) nodes() []fwk.NodeInfo {
	nodes := make([]fwk.NodeInfo, len(r.views))
	for index, view := range r.views {
		nodes[index] = view
	}
	return nodes
}

// nodeView is a node with some of its pods.
type nodeView struct {
	fwk.NodeInfo
	at   int
	pods []fwk.PodInfo
}

func (v *nodeView) GetPods() []fwk.PodInfo                         { return v.pods }
func (v *nodeView) GetPodsWithAffinity() []fwk.PodInfo             { return v.pods }
func (v *nodeView) GetPodsWithRequiredAntiAffinity() []fwk.PodInfo { return v.pods }

// podSummaries are in the order of a node's pods.
type podSummaries struct {
	labels []labelFilter
	terms  []term
}

// term has the labels that one selector requires, and its topology key.
type term struct {
	required labelFilter
	key      string
	// pod is the index of its pod on a node.
	pod int
}

func summarizePods(node fwk.NodeInfo) *podSummaries {
	summaries := &podSummaries{labels: make([]labelFilter, len(node.GetPods()))}
	for at, pod := range node.GetPods() {
		summaries.labels[at], summaries.terms = filterOfLabels(pod.GetPod().Labels), appendTerms(summaries.terms, pod, at)
	}
	return summaries
}

func appendTerms(terms []term, pod fwk.PodInfo, at int) []term {
	for _, affinity := range slices.Concat(pod.GetRequiredAffinityTerms(), pod.GetRequiredAntiAffinityTerms()) {
		terms = append(terms, term{filterOfSelector(affinity.Selector), affinity.TopologyKey, at})
	}
	for _, affinity := range slices.Concat(pod.GetPreferredAffinityTerms(), pod.GetPreferredAntiAffinityTerms()) {
		terms = append(terms, term{filterOfSelector(affinity.Selector), affinity.TopologyKey, at})
	}
	return terms
}

// termsOf has a pod's affinities and spread constraints. It reports false if one is invalid, which the plugins will say.
func termsOf(pod *corev1.Pod) ([]term, bool) {
	info, err := framework.NewPodInfo(pod)
	if err != nil {
		return nil, false
	}
	terms := appendTerms(nil, info, 0)
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		selector, err := metav1.LabelSelectorAsSelector(constraint.LabelSelector)
		if err != nil {
			return nil, false
		}
		terms = append(terms, term{required: filterOfSelector(selector), key: constraint.TopologyKey})
	}
	return terms, true
}

func (m *profileCache) relatedTo(pod *corev1.Pod) *relatedPods {
	own, valid := termsOf(pod)
	if !valid || len(m.nodes) == 0 {
		return nil
	}
	search := relatedSearch{own: own, labels: filterOfLabels(pod.Labels)}
	for _, term := range own {
		search.addKey(term.key)
	}
	m.viewOf = append(m.viewOf[:0], make([]int32, len(m.nodes))...)
	related := &relatedPods{viewOf: m.viewOf}
	for at := range m.summaries {
		if node := &m.summaries[at]; node.hasTerms || search.selects(&node.podLabels) {
			if node.pods == nil {
				node.pods = summarizePods(m.nodes[at])
			}
			if pods := search.among(node.pods, m.nodes[at]); pods != nil {
				related.add(&nodeView{m.nodes[at], at, pods})
			}
		}
	}
	if related.views == nil {
		related.add(&nodeView{NodeInfo: m.nodes[0]}) // PodTopologySpread gives no scores in a cluster without nodes.
	}
	for _, key := range search.keys {
		related.keys = append(related.keys, m.occupancyOf(key, related))
	}
	return related
}

func (r *relatedPods) add(view *nodeView) {
	r.views = append(r.views, view)
	r.viewOf[view.at] = int32(len(r.views))
}

// relatedSearch has one pod's terms and labels, and collects topology keys.
type relatedSearch struct {
	own    []term
	labels labelFilter
	keys   []string
}

func (s *relatedSearch) addKey(key string) {
	if !slices.Contains(s.keys, key) {
		s.keys = append(s.keys, key)
	}
}

func (s *relatedSearch) selects(labels *labelFilter) bool {
	for at := range s.own {
		if labels.covers(s.own[at].required) {
			return true
		}
	}
	return false
}

func (s *relatedSearch) among(summaries *podSummaries, node fwk.NodeInfo) (pods []fwk.PodInfo) {
	for index := 0; s.own != nil && index < len(summaries.labels); index++ {
		if s.selects(&summaries.labels[index]) {
			pods = append(pods, node.GetPods()[index])
		}
	}
	for at := range summaries.terms {
		if term := &summaries.terms[at]; s.labels.covers(term.required) {
			if s.addKey(term.key); !slices.Contains(pods, node.GetPods()[term.pod]) {
				pods = append(pods, node.GetPods()[term.pod])
			}
		}
	}
	return pods
}
