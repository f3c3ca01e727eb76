// Package podtimes records when pods were seen created, scheduled and ready.
// The API's own timestamps hold whole seconds, and are deleted with the pod.
package podtimes

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// Capacity is how many pods the simulator remembers. It is above the 150,000 that Kubernetes supports at once.
const Capacity = 200_000

// Times are the timestamps of one pod, in Unix microseconds, or 0 for what has not happened.
type Times struct {
	UID       types.UID `json:"uid"`
	Namespace string    `json:"namespace"`
	Created   int64     `json:"created"`
	Scheduled int64     `json:"scheduled,omitempty"`
	// Ready is when the pod first became ready.
	Ready int64 `json:"ready,omitempty"`
	// Prebound says that it was created with a node, so no scheduler placed it.
	Prebound bool `json:"prebound,omitempty"`
}

// Clock remembers the pods that were created last, deleted or not.
type Clock struct {
	capacity int
	now      func() time.Time
	began    time.Time

	mu     sync.Mutex
	ring   []Times
	oldest int
	// notReady indexes the pods in ring that have not been ready yet.
	notReady map[types.UID]int
}

// New returns a Clock that remembers capacity pods.
func New(capacity int, now func() time.Time) *Clock {
	return &Clock{capacity: capacity, now: now, began: now(), notReady: map[types.UID]int{}}
}

// Handler feeds the Clock from an informer of all pods, bound or not.
func (c *Clock) Handler() coreinformers.PodDetailedHandlerFuncs {
	return coreinformers.PodDetailedHandlerFuncs{
		AddFunc: func(pod *corev1.Pod, listed bool) {
			// The creation time is unknown for a pod from the initial list, or one that is already ready.
			if !listed && !kubestatus.PodReady(pod) {
				c.created(pod)
			}
		},
		UpdateFunc: func(_, pod *corev1.Pod) { c.changed(pod) },
	}
}

// Times returns what is remembered, oldest first.
func (c *Clock) Times() []Times {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Concat(c.ring[c.oldest:], c.ring[:c.oldest])
}

func (c *Clock) created(pod *corev1.Pod) {
	times := Times{UID: pod.UID, Namespace: pod.Namespace, Created: c.read(), Prebound: pod.Spec.NodeName != ""}
	if times.Prebound {
		times.Scheduled = times.Created
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.ring) < c.capacity {
		c.notReady[pod.UID] = len(c.ring)
		c.ring = append(c.ring, times)
		return
	}
	delete(c.notReady, c.ring[c.oldest].UID)
	c.ring[c.oldest], c.notReady[pod.UID] = times, c.oldest
	c.oldest = (c.oldest + 1) % c.capacity
}

func (c *Clock) changed(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		return
	}
	now := c.read()
	c.mu.Lock()
	defer c.mu.Unlock()
	index, found := c.notReady[pod.UID]
	if !found {
		return
	}
	times := &c.ring[index]
	if times.Scheduled == 0 {
		times.Scheduled = now
	}
	if kubestatus.PodReady(pod) {
		times.Ready = now
		delete(c.notReady, pod.UID)
	}
}

// read uses the monotonic clock, so that setting the system time gives no pod a negative latency.
func (c *Clock) read() int64 { return c.began.Add(c.now().Sub(c.began)).UnixMicro() }
