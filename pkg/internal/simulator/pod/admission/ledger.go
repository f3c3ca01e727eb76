// Package admission decides, as a kubelet does, whether a node accepts a pod or a pod's resize.
package admission

import (
	"cmp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// Refusal is a kubelet's reason and message. The zero value is none.
type Refusal struct{ Reason, Message string }

// Verdict is the answer to a pod. The zero value admits it.
type Verdict struct {
	Refusal
	// Temporary is true if the pod will fit once some others have stopped.
	Temporary bool
	// Victims must be stopped to make room for a critical pod.
	Victims []*corev1.Pod
}

// Ledger tracks what the unfinished pods of each node request. It is fed in watch order, so when it
// sees a pod, it has already seen the deletion of every pod whose resources the scheduler reused for it.
type Ledger struct {
	mu       sync.Mutex
	byNode   map[string]*nodeAllocation
	arrivals int
	strict   bool
}

type nodeAllocation struct {
	pods map[types.UID]*podAllocation
	// load sums the requests of all pods, admitted or not.
	load load
	// boot is nil until a pod has asked for admission.
	boot   *string
	strict bool
}

type podAllocation struct {
	pod *corev1.Pod
	// granted has the resources that the pod has. It is nil unless the spec asks for others.
	granted  *corev1.Pod
	requests podRequests
	arrival  int
	admitted bool
	// decided is true once the Ledger, and not the pod's status, says what the pod has.
	decided   bool
	preempted bool
}

// NewLedger returns an empty Ledger. With strict, nodes allow no unsafe sysctl by default.
func NewLedger(strict bool) *Ledger {
	return &Ledger{byNode: map[string]*nodeAllocation{}, strict: strict}
}

// Accepted is true once a pod's status shows that a kubelet has admitted it.
func Accepted(pod *corev1.Pod) bool {
	return pod.Status.StartTime != nil || pod.Status.Phase == corev1.PodRunning
}

// Observe must be called from the informer's event handler. Either pod may be nil.
func (l *Ledger) Observe(before, after *corev1.Pod) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gone := after == nil || kubestatus.Finished(after.Status.Phase)
	if before != nil && (gone || after.UID != before.UID) {
		if onNode, entry := l.find(before); entry != nil {
			onNode.load.remove(entry.requests)
			if delete(onNode.pods, before.UID); len(onNode.pods) == 0 {
				delete(l.byNode, before.Spec.NodeName)
			}
		}
	}
	if gone {
		return
	}
	onNode, entry := l.find(after)
	if onNode == nil {
		onNode = &nodeAllocation{pods: map[types.UID]*podAllocation{}, strict: l.strict}
		l.byNode[after.Spec.NodeName] = onNode
	}
	if entry == nil {
		l.arrivals++
		entry = &podAllocation{granted: shownInStatus(after), arrival: l.arrivals}
		entry.requests = requestsOf(cmp.Or(entry.granted, after))
		onNode.pods[after.UID] = entry
		onNode.load.add(entry.requests)
	} else if entry.granted != nil || entry.pod.Generation != after.Generation {
		onNode.followEdit(entry, after)
	}
	entry.pod, entry.admitted = after, entry.admitted || !entry.decided && Accepted(after)
}

func (l *Ledger) find(pod *corev1.Pod) (*nodeAllocation, *podAllocation) {
	if onNode := l.byNode[pod.Spec.NodeName]; onNode != nil {
		return onNode, onNode.pods[pod.UID]
	}
	return nil, nil
}

func (n *nodeAllocation) change(entry *podAllocation, to podRequests) {
	n.load.remove(entry.requests)
	n.load.add(to)
	entry.requests = to
}

// Admit decides whether node runs pod. When boot changes, all of the node's pods are admitted again.
func (l *Ledger) Admit(pod *corev1.Pod, node *corev1.Node, boot string) (Verdict, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	onNode, entry := l.find(pod)
	if entry == nil {
		return Verdict{}, workloop.ErrStale // The event handler has yet to see this pod, or has seen it go.
	}
	if onNode.boot == nil {
		onNode.boot = &boot
	} else if *onNode.boot != boot {
		onNode.boot = &boot
		for _, other := range onNode.pods {
			other.admitted = other.admitted && !other.decided
		}
	}
	if entry.decided = true; entry.admitted {
		return Verdict{}, nil
	}
	verdict := onNode.judge(entry, node)
	entry.admitted = verdict.Refusal == Refusal{}
	return verdict, nil
}

// judge makes the checks in a kubelet's order.
func (n *nodeAllocation) judge(entry *podAllocation, node *corev1.Node) Verdict {
	pod := entry.pod
	if refusal := checkBeforeFit(pod, node, n.strict); refusal != (Refusal{}) {
		return Verdict{Refusal: refusal}
	}
	// Fast path: if all pods fit, their order does not matter.
	n.load.remove(entry.requests)
	refusal := n.load.checkFit(pod, entry.requests, node)
	n.load.add(entry.requests)
	if refusal != (Refusal{}) {
		refusal = n.ahead(entry, node, true).checkFit(pod, entry.requests, node)
	}
	if refusal == (Refusal{}) {
		return Verdict{Refusal: checkFeatures(pod, node)}
	}
	staying := n.ahead(entry, node, false)
	if staying.checkFit(pod, entry.requests, node) == (Refusal{}) {
		return Verdict{Refusal: refusal, Temporary: true}
	}
	if Critical(pod) {
		return n.preempt(entry, staying, node, refusal)
	}
	return Verdict{Refusal: refusal}
}

func (a *podAllocation) leaving() bool { return a.pod.DeletionTimestamp != nil || a.preempted }

// ahead sums the admitted pods, and the waiting ones that come before entry and fit.
// The result of admission therefore does not depend on which worker runs first.
func (n *nodeAllocation) ahead(entry *podAllocation, node *corev1.Node, withLeaving bool) *load {
	var (
		taken   load
		waiting []*podAllocation
	)
	for _, other := range n.pods {
		if other.admitted && (withLeaving || !other.leaving()) {
			taken.add(other.requests)
		} else if !other.admitted && !other.leaving() && admissionOrder(other, entry) < 0 {
			waiting = append(waiting, other)
		}
	}
	slices.SortFunc(waiting, admissionOrder)
	for _, other := range waiting {
		if checkBeforeFit(other.pod, node, n.strict) == (Refusal{}) && taken.checkFit(other.pod, other.requests, node) == (Refusal{}) {
			taken.add(other.requests)
		}
	}
	return &taken
}

// admissionOrder puts scheduled pods before those created with a nodeName, and then older pods first.
func admissionOrder(a, b *podAllocation) int {
	rank := func(entry *podAllocation) int {
		if kubestatus.PodCondition(entry.pod, corev1.PodScheduled).Status != "" {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time), cmp.Compare(a.arrival, b.arrival))
}
