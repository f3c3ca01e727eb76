package node

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// RangesAnnotation holds the comma-separated pod ranges that the simulator chose in an external cluster. A
// controller manager that allocates ranges fails to start if any spec.podCIDR lies outside its own pool.
const RangesAnnotation = "kwokctl.dev/pod-ranges"

// minPoolBits is the size of the smallest pool that is split into ranges in an external cluster.
const minPoolBits = 16

// SharesPool reports whether, in an external cluster, every node gets the whole pool.
// A small pool, such as kwok's usual /24, would hold the ranges of too few nodes.
func SharesPool(pools []netip.Prefix) bool {
	return slices.ContainsFunc(pools, func(pool netip.Prefix) bool { return pool.Addr().BitLen()-pool.Bits() < minPoolBits })
}

func hasPodRanges(node *corev1.Node) bool { return node.Spec.PodCIDR != "" || len(podRanges(node)) > 0 }

func podRanges(node *corev1.Node) []netip.Prefix {
	texts := node.Spec.PodCIDRs
	if noted := node.Annotations[RangesAnnotation]; len(texts) == 0 && noted != "" {
		texts = strings.SplitN(noted, ",", 2)
	}
	var ranges []netip.Prefix
	for _, cidr := range texts {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			ranges = append(ranges, prefix.Masked())
		}
	}
	return ranges
}

func (d *draft) setPodRanges(ranges []netip.Prefix, external bool) {
	texts := make([]string, len(ranges))
	for i, prefix := range ranges {
		texts[i] = prefix.String()
	}
	if external {
		d.Annotations[RangesAnnotation] = strings.Join(texts, ",")
	} else {
		d.Spec.PodCIDR, d.Spec.PodCIDRs = texts[0], texts
	}
	d.record.OwnRange = true
}
