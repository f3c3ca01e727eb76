package usage

import (
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// maxTotals bounds memory if an expression keeps generating new resource names.
	maxTotals   = 1024
	sweepPeriod = 10 * time.Minute
)

// counters holds the cumulative totals, which last from one reading to the next.
type counters struct {
	mu    sync.Mutex
	nodes map[string]*nodeCounters
	swept time.Time
}

type nodeCounters struct {
	uid     types.UID
	started int
	totals  totals
	pods    map[types.UID]*podCounters
}

type podCounters struct {
	firstSeen time.Time
	totals    totals
}

type totals map[totalKey]total

// totalKey has no container for a whole pod or node.
type totalKey struct{ container, resource string }

type total struct {
	amount float64
	until  time.Time
}

// observe records the pods that a list found on a node, with the times of its request and response.
func (c *counters) observe(node *corev1.Node, pods []corev1.Pod, asked, answered time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.nodes[node.Name]
	if state == nil || state.uid != node.UID {
		state = &nodeCounters{uid: node.UID, totals: totals{}, pods: map[types.UID]*podCounters{}}
		c.nodes[node.Name] = state
	}
	present := sets.New[types.UID]()
	for index := range pods {
		pod := &pods[index]
		if present.Insert(pod.UID); state.pods[pod.UID] == nil {
			state.pods[pod.UID] = &podCounters{firstSeen: answered, totals: totals{}}
			state.started += len(pod.Spec.Containers)
		}
	}
	// Another reading may have a newer list than this one.
	maps.DeleteFunc(state.pods, func(uid types.UID, pod *podCounters) bool { return !present.Has(uid) && pod.firstSeen.Before(asked) })
}

// add adds the current amount for the time since the last call, and returns the total. pod is nil for a node's own.
func (c *counters) add(node string, pod *corev1.Pod, key totalKey, current float64, now time.Time) (float64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.nodes[node]
	if state == nil || (pod != nil && state.pods[pod.UID] == nil) {
		return 0, nil // It has just gone.
	}
	all := state.totals
	if pod != nil {
		all = state.pods[pod.UID].totals
	}
	switch sum, known := all[key]; {
	case !known && len(all) >= maxTotals:
		return 0, fmt.Errorf("a pod or node may have %d cumulative totals", maxTotals)
	case !known:
		all[key] = total{until: now}
	case now.After(sum.until):
		all[key] = total{sum.amount + current*now.Sub(sum.until).Seconds(), now}
	}
	return all[key].amount, nil
}

func (c *counters) started(node string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := c.nodes[node]; state != nil {
		return state.started
	}
	return 0
}

// sweepIsDue is true for one caller in each period.
func (c *counters) sweepIsDue(now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := len(c.nodes) > 0 && now.Sub(c.swept) > sweepPeriod
	if due {
		c.swept = now
	}
	return due
}

// keepOnly forgets all other nodes.
func (c *counters) keepOnly(nodes []corev1.Node) {
	present := sets.New[string]()
	for index := range nodes {
		present.Insert(nodes[index].Name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.nodes, func(name string, _ *nodeCounters) bool { return !present.Has(name) })
}
