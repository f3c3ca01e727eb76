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

func filterOfPods(node fwk.NodeInfo) (filter labelFilter) {
	for _, info := range node.GetPods() {
		for key, value := range info.GetPod().Labels {
			filter.add(key, value)
		}
	}
	return filter
}

// filterOfSelector has the labels that every pod of the selector must have.
func filterOfSelector(selector labels.Selector) (filter labelFilter) {
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if requirement.Operator() == selection.Equals {
			filter.add(requirement.Key(), requirement.ValuesUnsorted()[0])
		}
	}
	return filter
}
