package ipam

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
)

// LoadBalancerPools returns the unrouted ranges that load balancers get their addresses from: in each
// family the range reserved for benchmarks, and a spare for a cluster whose own ranges cover that.
func LoadBalancerPools(families ...corev1.IPFamily) []netip.Prefix {
	var pools []netip.Prefix
	for _, family := range families {
		if family == corev1.IPv6Protocol {
			pools = append(pools, netip.MustParsePrefix("2001:2::/48"), netip.MustParsePrefix("100::/64"))
		} else {
			pools = append(pools, netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/8"))
		}
	}
	return pools
}
