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

// excludeLabel keeps a node out of the node-lifecycle controller's count.
const excludeLabel = "node.kubernetes.io/exclude-disruption"

// EvictionWarnings say where the node-lifecycle controller will take the faults for a
// network partition, and so evict nothing or next to nothing.
func EvictionWarnings(e fault.Eviction, nodes []corev1.Node, now time.Time) []string {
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
