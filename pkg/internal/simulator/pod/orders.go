package pod

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// orders are what a node has decided about a pod, for the sake of its other pods.
type orders struct {
	eviction *ending
	// outOfMemory are the ids of the containers that the kernel has killed.
	outOfMemory []string
}

// orderBook holds the orders that are not in a status yet. A simulator that restarts decides them again.
type orderBook struct {
	mu    sync.Mutex
	byPod map[types.UID]orders
}

func (b *orderBook) get(pod types.UID) orders {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.byPod[pod]
}

func (b *orderBook) forget(pod types.UID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.byPod, pod)
}

func (c *Controller) order(pod *corev1.Pod, change func(*orders)) {
	key := cache.MetaObjectToName(pod)
	c.orders.mu.Lock()
	defer c.orders.mu.Unlock()
	// The event that would forget the order may have passed.
	if current := c.pods.Peek(key); current != nil && current.UID == pod.UID && !finished(current) {
		given := c.orders.byPod[pod.UID]
		change(&given)
		c.orders.byPod[pod.UID] = given
		c.loop.Add(key)
	}
}

func (c *Controller) evict(pod *corev1.Pod, stop ending) {
	stop.at, stop.phase = time.Now(), corev1.PodFailed
	c.order(pod, func(given *orders) {
		if given.eviction == nil {
			given.eviction = &stop
		}
	})
}

func (c *Controller) preempt(pod *corev1.Pod) {
	c.evict(pod, ending{
		grace:      gracePeriod(pod),
		cause:      cause{"Preempting", "Preempted in order to admit critical pod"},
		disruption: "Pod was preempted by Kubelet to accommodate a critical pod.",
	})
}

// Evict fails a pod whose node is short of a resource.
func (c *Controller) Evict(pod *corev1.Pod, message string) {
	c.evict(pod, ending{grace: time.Second, cause: cause{"Evicted", message}, disruption: message})
}

// KillForMemory ends some runs of a pod's containers, given by their ids, as OOMKilled.
func (c *Controller) KillForMemory(pod *corev1.Pod, ids []string) {
	c.order(pod, func(given *orders) { given.outOfMemory = slices.Clone(ids) })
}
