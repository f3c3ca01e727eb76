package simconfig

import (
	"net/netip"
	"slices"
	"strings"
)

// ForwardPolicy says where a Service's calls, or a pod's forwarded ports, may be sent.
type ForwardPolicy struct {
	// Ranges and Names are allowed besides loopback. Names are in lower case.
	Ranges []netip.Prefix
	Names  []string
	// ListedOnly allows loopback only if Ranges or Names list it. It is for the connections of running pods.
	ListedOnly bool
	// Synthetic holds the ranges of the simulated network, which are always refused.
	Synthetic []netip.Prefix
	// Closed holds the ports of etcd and the daemon. Those trust the certificate that the API
	// server shows to kubelets, and a node can be given a Service's address.
	Closed []uint32
	// Confined says that loopback is a container's, and not the user's machine.
	Confined bool
}

// Allowing returns the policy with one more address or name. Synthetic addresses and closed ports are still refused.
func (p ForwardPolicy) Allowing(host string) ForwardPolicy {
	if address, err := netip.ParseAddr(host); err == nil {
		p.Ranges = append(slices.Clip(p.Ranges), netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()))
	} else {
		p.Names = append(slices.Clip(p.Names), strings.ToLower(host))
	}
	return p
}
