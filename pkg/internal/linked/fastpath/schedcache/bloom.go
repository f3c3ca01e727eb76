package schedcache

import (
	"github.com/cespare/xxhash/v2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	fwk "k8s.io/kube-scheduler/framework"
)

// labelFilter is a Bloom filter of labels. A clear bit proves that no pod of a node has
// a label, so a new workload's pods need not be counted on nearly any node.
type labelFilter [4]uint64

func (s *labelFilter) add(key, value string) {
	bit := uint8(xxhash.Sum64String(key) + xxhash.Sum64String(value))
	s[bit/64] |= 1 << (bit % 64)
}

func (s *labelFilter) covers(other labelFilter) bool {
	return other[0]&^s[0]|other[1]&^s[1]|other[2]&^s[2]|other[3]&^s[3] == 0
}

func (s *labelFilter) merge(other labelFilter) {
	for word := range s {
		s[word] |= other[word]
	}
}

func filterOfLabels(set map[string]string) (filter labelFilter) {
	for key, value := range set {
		filter.add(key, value)
	}
	return filter
}

func filterOfPods(node fwk.NodeInfo) (filter labelFilter) {
	for _, info := range node.GetPods() {
		filter.merge(filterOfLabels(info.GetPod().Labels))
	}
	return filter
}

// filterOfSelector has the labels that every pod of the selector must have.
func filterOfSelector(selector labels.Selector) (filter labelFilter) {
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		operator, values := requirement.Operator(), requirement.ValuesUnsorted()
		if (operator == selection.Equals || operator == selection.In) && len(values) == 1 {
			filter.add(requirement.Key(), values[0])
		}
	}
	return filter
}
