package pod

import (
	"errors"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

// trackAddresses keeps the ledger equal to what the API shows, for pods on any
// node. An address is freed only once its pod is seen to be finished or gone.
func (c *Controller) trackAddresses(before, after *corev1.Pod) {
	if after != nil && !after.Spec.HostNetwork {
		if finished(after) {
			c.addresses.Release(after.UID)
		} else {
			c.addresses.Observe(after.UID, ipam.Single(podIPs(after)))
		}
	}
	// After a gap in the watch, a pod that was recreated under the same name arrives as an update.
	if before != nil && (after == nil || after.UID != before.UID) {
		c.addresses.Release(before.UID)
	}
}

// Recorded reports whether the ledger has recorded the addresses of a cached pod.
func (c *Controller) Recorded(item any) bool {
	pod := item.(*corev1.Pod)
	addresses := ipam.Single(podIPs(pod))
	return len(addresses) == 0 || pod.Spec.HostNetwork || finished(pod) || c.addresses.Holds(pod.UID, addresses)
}

// sandbox finds the addresses of a pod that is to run on host.
func (c *Controller) sandbox(pod *corev1.Pod, host node.Info) (sandbox, error) {
	result := sandbox{hostIPs: host.Addresses}
	switch {
	case pod.Spec.HostNetwork:
		result.podIPs = host.Addresses
	case pod.Status.PodIP == "":
		prefixes, err := c.addresses.Allocate(pod.UID, c.nodes.PodAddressWants(host))
		if errors.Is(err, ipam.ErrFull) {
			result.problem = cause{"FailedCreatePodSandBox", fmt.Sprintf("no address is free in the node's pod ranges %v", host.PodRanges)}
		} else if err != nil {
			return sandbox{}, workloop.ErrStale // The event handler has yet to see this pod, or has seen it go.
		}
		result.podIPs = ipam.Addrs(prefixes)
	}
	return result, nil
}

func podIPs(pod *corev1.Pod) []netip.Addr {
	var addrs []netip.Addr
	for _, ip := range pod.Status.PodIPs {
		if addr, err := netip.ParseAddr(ip.IP); err == nil {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
