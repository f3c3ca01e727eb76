package admission

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
)

// deficit is how much of each resource is missing.
type deficit []amount

// without returns what is still missing once some pods have stopped.
func (d deficit) without(pods ...*podAllocation) (left deficit) {
	for _, missing := range d {
		for _, pod := range pods {
			missing.value -= pod.requests.of(missing.name)
		}
		if missing.value > 0 {
			left = append(left, missing)
		}
	}
	return left
}

// cover picks pods until nothing is missing: each time the one that leaves least, and of equals the smaller.
func (d deficit) cover(pods []*podAllocation) (picked []*podAllocation) {
	for pods = slices.Clone(pods); len(d) > 0; {
		left := func(pod *podAllocation) (sum float64) {
			for _, missing := range d {
				share := float64(max(missing.value-pod.requests.of(missing.name), 0)) / float64(missing.value)
				sum += share * share
			}
			return sum
		}
		best := slices.MinFunc(pods, func(a, b *podAllocation) int {
			smaller := func(name corev1.ResourceName) int { return cmp.Compare(a.requests.of(name), b.requests.of(name)) }
			return cmp.Or(cmp.Compare(left(a), left(b)), smaller(corev1.ResourceMemory), smaller(corev1.ResourceCPU), cmp.Compare(b.arrival, a.arrival))
		})
		pods = slices.DeleteFunc(pods, func(pod *podAllocation) bool { return pod == best })
		d, picked = d.without(best), append(picked, best)
	}
	return picked
}

// preempt makes room for a critical pod that does not fit on top of staying. It spares the higher QoS classes where it can.
func (n *nodeAllocation) preempt(entry *podAllocation, staying *load, node *corev1.Node, refusal Refusal) Verdict {
	if other := staying.checkPlacement(entry.pod, entry.requests, node); other != (Refusal{}) {
		return Verdict{Refusal: other}
	}
	var missing deficit
	for _, wanted := range append([]amount{{corev1.ResourcePods, 1}}, entry.requests.amounts...) {
		used := staying.amounts[wanted.name]
		if wanted.name == corev1.ResourcePods {
			used = staying.pods
		}
		if over := used + wanted.value - amountOf(wanted.name, node.Status.Allocatable[wanted.name]); over > 0 && counts(wanted.name, node) {
			missing = append(missing, amount{wanted.name, over})
		}
	}
	byClass := map[corev1.PodQOSClass][]*podAllocation{}
	for _, other := range n.pods {
		if other.admitted && !other.leaving() && (!Critical(other.pod) || schedulinghelper.PodPriority(other.pod) < schedulinghelper.PodPriority(entry.pod)) {
			byClass[other.pod.Status.QOSClass] = append(byClass[other.pod.Status.QOSClass], other)
		}
	}
	bestEffort, burstable, guaranteed := byClass[corev1.PodQOSBestEffort], byClass[corev1.PodQOSBurstable], byClass[corev1.PodQOSGuaranteed]
	if left := missing.without(slices.Concat(bestEffort, burstable, guaranteed)...); len(left) > 0 {
		var text string
		for _, a := range left {
			text += fmt.Sprintf("(res: %s, q: %d), ", a.name, a.value)
		}
		return Verdict{Refusal: Refusal{"UnexpectedAdmissionError", "Unexpected error while attempting to recover from admission failure: " +
			"preemption: error finding a set of pods to preempt: no set of running pods found to reclaim resources: [" + text + "]"}}
	}
	victims := missing.without(bestEffort...).without(burstable...).cover(guaranteed)
	victims = append(victims, missing.without(bestEffort...).without(victims...).cover(burstable)...)
	victims = append(victims, missing.without(victims...).cover(bestEffort)...)
	verdict := Verdict{Refusal: refusal, Temporary: true}
	for _, victim := range victims {
		victim.preempted = true
		verdict.Victims = append(verdict.Victims, victim.pod)
	}
	return verdict
}
