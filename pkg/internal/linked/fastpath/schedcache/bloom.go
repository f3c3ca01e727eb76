package schedcache

import (
	"github.com/cespare/xxhash/v2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	fwk "k8s.io/kube-scheduler/framework"
)

// labelSketch has a bit set for each of some labels. A clear bit proves that a label is not
// among them, which spares a new workload the count of its pods on nearly every node.
type labelSketch [4]uint64

func (s *labelSketch) add(key, value string) {
	bit := uint8(xxhash.Sum64String(key) + xxhash.Sum64String(value))
	s[bit/64] |= 1 << (bit % 64)
}

func (s *labelSketch) covers(other labelSketch) bool {
	return other[0]&^s[0]|other[1]&^s[1]|other[2]&^s[2]|other[3]&^s[3] == 0
}

func sketchPods(node fwk.NodeInfo) (sketch labelSketch) {
	for _, info := range node.GetPods() {
		for key, value := range info.GetPod().Labels {
			sketch.add(key, value)
		}
	}
	return sketch
}

// sketchSelector has the labels that every pod of the selector must have.
func sketchSelector(selector labels.Selector) (sketch labelSketch) {
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if requirement.Operator() == selection.Equals {
			sketch.add(requirement.Key(), requirement.ValuesUnsorted()[0])
		}
	}
	return sketch
}
