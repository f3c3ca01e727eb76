package admission

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

// podRequests are the resources and host ports that one pod needs on its node, besides counting as one pod.
type podRequests struct {
	amounts []amount
	ports   []hostPort
}

// amount counts cpu in thousandths and all else in units.
type amount struct {
	name  corev1.ResourceName
	value int64
}

type hostPort struct {
	// address is empty for all of the node's.
	address  string
	protocol corev1.Protocol
	number   int32
}

// maxAmount keeps sums from overflowing.
const maxAmount = 1 << 55

func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale := resource.Scale(0)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
	}
	if quantity.Cmp(*resource.NewScaledQuantity(maxAmount, scale)) > 0 {
		return maxAmount
	}
	return quantity.ScaledValue(scale)
}

// containers yields the init and regular containers, and whether each runs for the pod's whole life.
func containers(pod *corev1.Pod) iter.Seq2[*corev1.Container, bool] {
	return func(yield func(*corev1.Container, bool) bool) {
		for i := range pod.Spec.InitContainers {
			if c := &pod.Spec.InitContainers[i]; !yield(c, behavior.IsSidecar(c)) {
				return
			}
		}
		for i := range pod.Spec.Containers {
			if !yield(&pod.Spec.Containers[i], true) {
				return
			}
		}
	}
}

func (d podRequests) of(name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return 1
	}
	if i := slices.IndexFunc(d.amounts, func(a amount) bool { return a.name == name }); i >= 0 {
		return d.amounts[i].value
	}
	return 0
}

func requestsOf(pod *corev1.Pod) podRequests {
	var d podRequests
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	if claimed := pod.Status.ExtendedResourceClaimStatus; claimed != nil {
		for _, mapping := range claimed.RequestMappings {
			delete(requests, corev1.ResourceName(mapping.ResourceName)) // DRA devices provide it.
		}
	}
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if value := amountOf(name, requests[name]); value > 0 {
			d.amounts = append(d.amounts, amount{name, value})
		}
	}
	for c, runsWithPod := range containers(pod) {
		for _, port := range c.Ports {
			if port.HostPort > 0 && runsWithPod {
				if port.HostIP == "0.0.0.0" {
					port.HostIP = ""
				}
				d.ports = append(d.ports, hostPort{port.HostIP, port.Protocol, port.HostPort})
			}
		}
	}
	return d
}

// load is the sum of some pods' requests. The zero value is an empty node.
type load struct {
	pods    int64
	amounts map[corev1.ResourceName]int64
	ports   []hostPort
}

func (l *load) add(d podRequests) {
	l.pods++
	if l.amounts == nil && len(d.amounts) > 0 {
		l.amounts = map[corev1.ResourceName]int64{}
	}
	for _, a := range d.amounts {
		l.amounts[a.name] += a.value
	}
	l.ports = append(l.ports, d.ports...)
}

func (l *load) remove(d podRequests) {
	l.pods--
	for _, a := range d.amounts {
		l.amounts[a.name] -= a.value
	}
	for _, port := range d.ports {
		i := slices.Index(l.ports, port)
		l.ports = slices.Delete(l.ports, i, i+1)
	}
}

// shortage says which resource node lacks for d on top of l.
func (l *load) shortage(d podRequests, node *corev1.Node) Refusal {
	for _, a := range d.amounts {
		if counts(a.name, node) {
			if lack := outOf(a, l.amounts[a.name], node); lack != (Refusal{}) {
				return lack
			}
		}
	}
	return Refusal{}
}

// counts is false of an extended resource that the node does not list, which may be a cluster-level one.
func counts(name corev1.ResourceName, node *corev1.Node) bool {
	_, listed := node.Status.Allocatable[name]
	return listed || !strings.Contains(string(name), "/")
}

func outOf(wanted amount, used int64, node *corev1.Node) Refusal {
	capacity := amountOf(wanted.name, node.Status.Allocatable[wanted.name])
	if wanted.value <= capacity-used {
		return Refusal{}
	}
	return Refusal{"OutOf" + string(wanted.name), fmt.Sprintf("Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d",
		wanted.name, wanted.value, used, capacity)}
}

// checkFit says why pod, which requests d, does not fit on node on top of l. The checks are in a kubelet's order.
func (l *load) checkFit(pod *corev1.Pod, d podRequests, node *corev1.Node) Refusal {
	if lack := outOf(amount{corev1.ResourcePods, 1}, l.pods, node); lack != (Refusal{}) {
		return lack
	}
	if lack := l.shortage(d, node); lack != (Refusal{}) {
		return lack
	}
	return l.checkPlacement(pod, d, node)
}

// checkPlacement is the part of checkFit that is not about amounts.
func (l *load) checkPlacement(pod *corev1.Pod, d podRequests, node *corev1.Node) Refusal {
	failed := func(predicate, message string) Refusal {
		return Refusal{predicate, fmt.Sprintf("Predicate %s failed: node(s) %s", predicate, message)}
	}
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches { // A term that cannot be parsed matches no node.
		return failed("NodeAffinity", "didn't match Pod's node affinity/selector")
	}
	for _, wanted := range d.ports {
		if slices.ContainsFunc(l.ports, func(taken hostPort) bool {
			return taken.number == wanted.number && taken.protocol == wanted.protocol && (taken.address == wanted.address || taken.address == "" || wanted.address == "")
		}) {
			return failed("NodePorts", "didn't have free ports for the requested pod ports")
		}
	}
	_, untolerated := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, func(taint *corev1.Taint) bool {
		// These two stay for a moment after a node has recovered.
		return taint.Effect == corev1.TaintEffectNoExecute && taint.Key != corev1.TaintNodeNotReady && taint.Key != corev1.TaintNodeUnreachable
	}, true)
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; untolerated && !mirror {
		return failed("TaintToleration", "had taints that the pod didn't tolerate")
	}
	return Refusal{}
}
