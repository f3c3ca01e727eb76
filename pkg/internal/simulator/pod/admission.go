package pod

import (
	"cmp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// allocations tracks what the unfinished pods of each node request. It is fed in watch order, so when it
// sees a pod, it has already seen the deletion of every pod whose resources the scheduler reused for it.
type allocations struct {
	mu       sync.Mutex
	byNode   map[string]*nodeAllocation
	arrivals int
}

type nodeAllocation struct {
	pods map[types.UID]*podAllocation
	// load sums the requests of all pods, admitted or not.
	load load
}

type podAllocation struct {
	pod      *corev1.Pod
	requests podRequests
	arrival  int
	admitted bool
}

func newAllocations() *allocations { return &allocations{byNode: map[string]*nodeAllocation{}} }

// observe must be called from the informer's event handler. Either pod may be nil.
func (all *allocations) observe(before, after *corev1.Pod) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if before != nil && (after == nil || after.UID != before.UID || finished(after)) {
		if onNode, entry := all.find(before); entry != nil {
			onNode.load.remove(entry.requests)
			if delete(onNode.pods, before.UID); len(onNode.pods) == 0 {
				delete(all.byNode, before.Spec.NodeName)
			}
		}
	}
	if after == nil || finished(after) {
		return
	}
	onNode, entry := all.find(after)
	if onNode == nil {
		onNode = &nodeAllocation{pods: map[types.UID]*podAllocation{}}
		all.byNode[after.Spec.NodeName] = onNode
	}
	if entry == nil {
		all.arrivals++
		entry = &podAllocation{requests: requestsOf(asAllocated(after)), arrival: all.arrivals}
		onNode.pods[after.UID] = entry
		onNode.load.add(entry.requests)
	} else if entry.pod.Generation != after.Generation || resizing(entry.pod) && !resizing(after) {
		onNode.change(entry, requestsOf(asAllocated(after)))
	}
	entry.pod, entry.admitted = after, entry.admitted || admitted(after)
}

func (all *allocations) find(pod *corev1.Pod) (*nodeAllocation, *podAllocation) {
	if onNode := all.byNode[pod.Spec.NodeName]; onNode != nil {
		return onNode, onNode.pods[pod.UID]
	}
	return nil, nil
}

func (n *nodeAllocation) change(entry *podAllocation, to podRequests) {
	n.load.remove(entry.requests)
	n.load.add(to)
	entry.requests = to
}

// admit says why node rejects pod, and whether pod will fit once the terminating pods have stopped.
func (all *allocations) admit(pod *corev1.Pod, node *corev1.Node) (refusal cause, temporary bool, err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	onNode, entry := all.find(pod)
	if entry == nil {
		return cause{}, false, workloop.ErrStale // The event handler has yet to see this pod, or has seen it go.
	}
	if entry.admitted {
		return cause{}, false, nil
	}
	// Fast path: if all pods fit, their order does not matter.
	onNode.load.remove(entry.requests)
	refusal = onNode.load.checkFit(pod, entry.requests, node)
	onNode.load.add(entry.requests)
	if refusal != (cause{}) {
		refusal = onNode.ahead(entry, node, true).checkFit(pod, entry.requests, node)
	}
	entry.admitted = refusal == cause{}
	return refusal, !entry.admitted && onNode.ahead(entry, node, false).checkFit(pod, entry.requests, node) == cause{}, nil
}

// ahead sums the admitted pods, and the waiting ones that come before entry and fit.
// The result of admission therefore does not depend on which worker runs first.
func (n *nodeAllocation) ahead(entry *podAllocation, node *corev1.Node, withTerminating bool) *load {
	var (
		taken   load
		waiting []*podAllocation
	)
	for _, other := range n.pods {
		terminating := other.pod.DeletionTimestamp != nil
		if other.admitted && (withTerminating || !terminating) {
			taken.add(other.requests)
		} else if !other.admitted && !terminating && admissionOrder(other, entry) < 0 {
			waiting = append(waiting, other)
		}
	}
	slices.SortFunc(waiting, admissionOrder)
	for _, other := range waiting {
		if taken.checkFit(other.pod, other.requests, node) == (cause{}) {
			taken.add(other.requests)
		}
	}
	return &taken
}

// admissionOrder puts scheduled pods before those created with a nodeName, and then older pods first.
func admissionOrder(a, b *podAllocation) int {
	rank := func(entry *podAllocation) int {
		if findCondition(&entry.pod.Status, corev1.PodScheduled) != nil {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time), cmp.Compare(a.arrival, b.arrival))
}

// resize gives pod the resources of its spec, or says why not.
func (all *allocations) resize(pod *corev1.Pod, node *corev1.Node) (cause, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	onNode, entry := all.find(pod)
	if entry == nil || entry.pod.Generation != pod.Generation {
		return cause{}, workloop.ErrStale
	}
	wanted := requestsOf(pod)
	// Only growth can be refused, so that a pod on an overfull node may shrink.
	growth := podRequests{amounts: slices.DeleteFunc(slices.Clone(wanted.amounts), func(a amount) bool {
		return slices.ContainsFunc(entry.requests.amounts, func(had amount) bool { return had.name == a.name && had.value >= a.value })
	})}
	if lack := new(load).shortage(growth, node); lack != (cause{}) {
		return cause{corev1.PodReasonInfeasible, lack.message}, nil
	}
	onNode.load.remove(entry.requests)
	lack := onNode.load.shortage(growth, node)
	onNode.load.add(entry.requests)
	if lack != (cause{}) {
		return cause{corev1.PodReasonDeferred, lack.message}, nil
	}
	onNode.change(entry, wanted)
	return cause{}, nil
}
