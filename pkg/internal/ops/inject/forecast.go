package inject

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/node/topology"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// Eviction holds the settings by which the control plane reacts to a node that is down.
type Eviction struct {
	// Grace is how long a silent node stays Ready, and Period how often that is checked.
	Grace, Period time.Duration
	// Rate is the nodes tainted a second in each zone; SecondaryRate that in a large, unhealthy zone.
	Rate, SecondaryRate float64
	// A zone is large above LargeZone nodes, and unhealthy from this share of them down.
	LargeZone      int
	UnhealthyShare float64
	// Toleration is how long a pod stays on an unreachable node unless it says otherwise.
	Toleration time.Duration
}

// Timeline tells a user what follows an outage, and how to change each part.
func (e Eviction) Timeline() []string {
	pace := "no node is tainted"
	if e.Rate > 0 {
		pace = fmt.Sprintf("one node every %s in each zone", time.Duration(float64(time.Second)/e.Rate).Round(time.Millisecond))
	}
	return []string{
		fmt.Sprintf("Detection:  within %s (--heartbeat-factor at creation: 0.1 gives 4.5s)", e.Grace+e.Period),
		fmt.Sprintf("Taint rate: %s (--extra-args kube-controller-manager=node-eviction-rate=NODES_PER_SECOND)", pace),
		fmt.Sprintf("Toleration: pods are evicted %s after the taint (--extra-args kube-apiserver=default-unreachable-toleration-seconds=N)", e.Toleration),
	}
}

// excludeLabel keeps a node out of the node-lifecycle controller's count.
const excludeLabel = "node.kubernetes.io/exclude-disruption"

// Warnings say where the node-lifecycle controller will take the faults for a
// network partition, and so evict nothing or next to nothing.
func (e Eviction) Warnings(nodes []corev1.Node, now time.Time) []string {
	type count struct{ down, all int }
	zones, total := map[string]count{}, count{}
	names := map[string]string{}
	for index := range nodes {
		node := &nodes[index]
		if _, excluded := node.Labels[excludeLabel]; excluded {
			continue
		}
		key := topology.GetZoneKey(node)
		zone := zones[key]
		zone.all, total.all = zone.all+1, total.all+1
		if goesDown(node, now) {
			zone.down, total.down = zone.down+1, total.down+1
		}
		zones[key], names[key] = zone, node.Labels[corev1.LabelTopologyZone]
	}
	if total.down > 0 && total.down == total.all {
		return []string{"every node is down, so Kubernetes will evict nothing; leave one node up to see evictions"}
	}
	var warnings []string
	for _, key := range slices.Sorted(maps.Keys(zones)) {
		zone := zones[key]
		// A zone that is wholly down, while others are not, is emptied at the usual rate.
		if zone.down <= 2 || zone.down == zone.all || float32(zone.down)/float32(zone.all) < float32(e.UnhealthyShare) {
			continue
		}
		where := fmt.Sprintf("%d of the %d nodes in zone %q are down", zone.down, zone.all, names[key])
		if names[key] == "" {
			where = fmt.Sprintf("%d of the %d nodes with no zone are down", zone.down, zone.all)
		}
		outcome := "evict nothing there"
		if zone.all > e.LargeZone {
			outcome = fmt.Sprintf("taint only %g nodes a second there", e.SecondaryRate)
		}
		warnings = append(warnings, fmt.Sprintf("%s, so Kubernetes will %s; take down fewer than %g%%, or add --extra-args kube-controller-manager=unhealthy-zone-threshold=1",
			where, outcome, float32(e.UnhealthyShare*100)))
	}
	return warnings
}

func goesDown(node *corev1.Node, now time.Time) bool {
	return fault.Active(node.Annotations, fault.EvictingTypes, now) || !kubestatus.NodeReady(node)
}
