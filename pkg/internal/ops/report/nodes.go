package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

// describeNodes gives the nodes in order, and the summed resources of those that are up.
func describeNodes(nodes []*corev1.Node, pods []*corev1.Pod) ([]Node, map[corev1.ResourceName]Usage) {
	requested := requestsByNode(pods)
	allRequested, allAllocatable := corev1.ResourceList{}, corev1.ResourceList{}
	total := map[corev1.ResourceName]Usage{}
	described := make([]Node, 0, len(nodes))
	for _, node := range nodes {
		n := Node{
			Name:      node.Name,
			Zone:      node.Labels[corev1.LabelTopologyZone],
			Cordoned:  node.Spec.Unschedulable,
			Resources: usages(requested[node.Name], node.Status.Allocatable),
			Ready:     readiness.NodeUp(node),
		}
		if n.Ready {
			add(allRequested, requested[node.Name])
			add(allAllocatable, node.Status.Allocatable)
		}
		for _, name := range resourceNames(n.Resources) {
			total[name] = Usage{} // A resource stays listed when all its nodes are down.
			if share := n.Resources[name].share(); share > n.Share {
				n.Share, n.Fullest = share, name
			}
		}
		described = append(described, n)
	}
	slices.SortFunc(described, func(a, b Node) int { return compareNatural(a.Name, b.Name) })
	maps.Copy(total, usages(allRequested, allAllocatable))
	return described, total
}

// compareNatural puts node-2 before node-10.
func compareNatural(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(cmp.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// requestsByNode counts as the scheduler does, which leaves finished pods out.
func requestsByNode(pods []*corev1.Pod) map[string]corev1.ResourceList {
	onePod := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(1, resource.DecimalSI)}
	byNode := map[string]corev1.ResourceList{}
	for _, pod := range pods {
		node := pod.Spec.NodeName
		if node == "" || kubestatus.Finished(pod.Status.Phase) {
			continue
		}
		if byNode[node] == nil {
			byNode[node] = corev1.ResourceList{}
		}
		add(byNode[node], history.PodRequests(pod))
		add(byNode[node], onePod)
	}
	return byNode
}

func add(sum, more corev1.ResourceList) {
	for name, quantity := range more {
		total := sum[name]
		total.Add(quantity)
		sum[name] = total
	}
}

// usages leaves out what is neither offered nor requested, as hugepages mostly are.
func usages(requested, allocatable corev1.ResourceList) map[corev1.ResourceName]Usage {
	result := map[corev1.ResourceName]Usage{}
	for _, list := range []corev1.ResourceList{requested, allocatable} {
		for name, quantity := range list {
			if !quantity.IsZero() {
				result[name] = Usage{Requested: number(requested[name]), Allocatable: number(allocatable[name])}
			}
		}
	}
	return result
}

// number is finite, as JSON needs, even for a quantity such as 1e999.
func number(quantity resource.Quantity) float64 {
	const exactInMillis = 1e12
	value := quantity.AsApproximateFloat64()
	if value < exactInMillis {
		// The approximation would make 300m 0.30000000000000004.
		return float64(quantity.MilliValue()) / 1000
	}
	return min(value, math.MaxInt64)
}

// share is 1 for a resource that is requested and no longer offered.
func (u Usage) share() float64 {
	switch {
	case u.Requested == 0:
		return 0
	case u.Allocatable == 0:
		return 1
	}
	return u.Requested / u.Allocatable
}

// resourceNames puts cpu, memory and pods first.
func resourceNames(resources map[corev1.ResourceName]Usage) []corev1.ResourceName {
	first := []corev1.ResourceName{corev1.ResourcePods, corev1.ResourceMemory, corev1.ResourceCPU}
	return slices.SortedFunc(maps.Keys(resources), func(a, b corev1.ResourceName) int {
		return cmp.Or(cmp.Compare(slices.Index(first, b), slices.Index(first, a)), cmp.Compare(a, b))
	})
}
