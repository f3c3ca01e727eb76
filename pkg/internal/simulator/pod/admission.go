package pod

import (
	"cmp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// rooms knows what the unfinished pods of each node take. It is fed in the
// order of the watch, so by the time it knows a pod it has also seen every
// pod go whose room the scheduler gave to that one.
type rooms struct {
	mu       sync.Mutex
	byNode   map[string]*room
	arrivals int
}

type room struct {
	tenants map[types.UID]*tenant
	// load is that of all tenants, admitted or not.
	load load
}

type tenant struct {
	pod      *corev1.Pod
	demand   demand
	arrival  int
	admitted bool
}

func newRooms() *rooms { return &rooms{byNode: map[string]*room{}} }

// observe belongs in the informer's event handler. Either pod may be nil.
func (r *rooms) observe(before, after *corev1.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if before != nil && (after == nil || after.UID != before.UID || finished(after)) {
		if room, t := r.find(before); t != nil {
			room.load.remove(t.demand)
			if delete(room.tenants, before.UID); len(room.tenants) == 0 {
				delete(r.byNode, before.Spec.NodeName)
			}
		}
	}
	if after == nil || finished(after) {
		return
	}
	home, t := r.find(after)
	if home == nil {
		home = &room{tenants: map[types.UID]*tenant{}}
		r.byNode[after.Spec.NodeName] = home
	}
	if t == nil {
		r.arrivals++
		t = &tenant{demand: demandOf(asAllocated(after)), arrival: r.arrivals}
		home.tenants[after.UID] = t
		home.load.add(t.demand)
	} else if t.pod.Generation != after.Generation || resizing(t.pod) && !resizing(after) {
		home.change(t, demandOf(asAllocated(after)))
	}
	t.pod, t.admitted = after, t.admitted || admitted(after)
}

func (r *rooms) find(pod *corev1.Pod) (*room, *tenant) {
	if room := r.byNode[pod.Spec.NodeName]; room != nil {
		return room, room.tenants[pod.UID]
	}
	return nil, nil
}

func (r *room) change(t *tenant, to demand) {
	r.load.remove(t.demand)
	r.load.add(to)
	t.demand = to
}

// admit says why node does not take pod, and whether that ends once the pods that are being deleted have stopped.
func (r *rooms) admit(pod *corev1.Pod, node *corev1.Node) (refusal cause, passing bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	room, t := r.find(pod)
	if t == nil {
		return cause{}, false, workloop.ErrBehind // The event handler has yet to see this pod, or has seen it go.
	}
	if t.admitted {
		return cause{}, false, nil
	}
	// The usual case takes no look at other pods: there is room for all.
	room.load.remove(t.demand)
	refusal = room.load.misfit(pod, t.demand, node)
	room.load.add(t.demand)
	if refusal != (cause{}) {
		refusal = room.ahead(t, node, true).misfit(pod, t.demand, node)
	}
	t.admitted = refusal == cause{}
	return refusal, !t.admitted && room.ahead(t, node, false).misfit(pod, t.demand, node) == cause{}, nil
}

// ahead is the load of the admitted pods, and of the waiting ones that come
// before t and fit. Which worker runs first then decides nothing.
func (r *room) ahead(t *tenant, node *corev1.Node, withLeaving bool) *load {
	var (
		taken   load
		waiting []*tenant
	)
	for _, other := range r.tenants {
		leaving := other.pod.DeletionTimestamp != nil
		if other.admitted && (withLeaving || !leaving) {
			taken.add(other.demand)
		} else if !other.admitted && !leaving && byTurn(other, t) < 0 {
			waiting = append(waiting, other)
		}
	}
	slices.SortFunc(waiting, byTurn)
	for _, other := range waiting {
		if taken.misfit(other.pod, other.demand, node) == (cause{}) {
			taken.add(other.demand)
		}
	}
	return &taken
}

// byTurn puts the pods that a scheduler placed before those that named their node, and then the older first.
func byTurn(a, b *tenant) int {
	rank := func(t *tenant) int {
		if findCondition(&t.pod.Status, corev1.PodScheduled) != nil {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time), cmp.Compare(a.arrival, b.arrival))
}

// resize gives pod the resources of its spec, or says why not.
func (r *rooms) resize(pod *corev1.Pod, node *corev1.Node) (cause, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	room, t := r.find(pod)
	if t == nil || t.pod.Generation != pod.Generation {
		return cause{}, workloop.ErrBehind
	}
	wanted := demandOf(pod)
	// Only growth can be refused, so that a pod on an overfull node may shrink.
	growth := demand{amounts: slices.DeleteFunc(slices.Clone(wanted.amounts), func(a amount) bool {
		return slices.ContainsFunc(t.demand.amounts, func(had amount) bool { return had.name == a.name && had.value >= a.value })
	})}
	if lack := new(load).shortage(growth, node); lack != (cause{}) {
		return cause{corev1.PodReasonInfeasible, lack.message}, nil
	}
	room.load.remove(t.demand)
	lack := room.load.shortage(growth, node)
	room.load.add(t.demand)
	if lack != (cause{}) {
		return cause{corev1.PodReasonDeferred, lack.message}, nil
	}
	room.change(t, wanted)
	return cause{}, nil
}
