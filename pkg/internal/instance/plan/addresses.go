package plan

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// ownAddresses are the synthetic addresses of the control plane.
type ownAddresses struct {
	// apiServer is what it advertises. It refuses loopback, and cannot guess an address without a default route.
	apiServer netip.Addr
	// metrics is the metrics API's, where the API server routes to endpoints.
	metrics netip.Addr
	// nameserver is that of running pods. It is outside the Service range, so no Service can be given it.
	nameserver netip.Addr
}

// PodNetwork holds the addresses at which running pods find DNS and the API server.
type PodNetwork struct {
	ClusterDomain string
	Nameserver    netip.Addr
	// APIServerAddresses are those of the Service "kubernetes" and its endpoint. They lead to APIServerTarget on this machine.
	APIServerAddresses []netip.AddrPort
	APIServerTarget    string
}

func (b builder) podNetwork(own ownAddresses, services netip.Prefix) PodNetwork {
	endpoint := cmp.Or(config.AdvertisedAddress(b.cluster), own.apiServer)
	return PodNetwork{
		ClusterDomain: "cluster.local",
		Nameserver:    own.nameserver,
		APIServerAddresses: []netip.AddrPort{
			netip.AddrPortFrom(services.Addr().Next(), 443), netip.AddrPortFrom(endpoint, uint16(b.options.KubeApiserverPort)),
		},
		APIServerTarget: ports.Address(ports.DialHost(b.options.KubeApiserverBindAddress), b.options.KubeApiserverPort),
	}
}

// ownAddresses takes them from the ranges kept for documentation, or from spare ones if the user's ranges cover those.
func (b builder) ownAddresses() (ownAddresses, error) {
	taken := config.RealAddresses(b.cluster)
	var services []netip.Prefix
	for _, text := range []string{b.options.PodCIDR, b.options.NodeCIDR, b.options.ServiceCIDR} {
		ranges, err := config.ParseCIDRs(text)
		if err != nil {
			return ownAddresses{}, err
		}
		taken, services = append(taken, ranges...), ranges
	}
	next := func(texts ...string) netip.Addr {
		var pools []netip.Prefix
		for _, text := range texts {
			pools = append(pools, netip.MustParsePrefix(text))
		}
		free, _ := ipam.FirstFree(pools, pools[0].Addr().BitLen(), taken)
		if free.IsValid() {
			taken = append(taken, free)
		}
		return free.Addr()
	}
	ipv4 := []string{"198.51.100.0/24", "203.0.113.0/24", "243.0.0.0/24", "172.31.255.0/24", "100.127.255.0/24"}
	own := ownAddresses{apiServer: next(ipv4...), metrics: next(ipv4...), nameserver: next(ipv4...)}
	if services[0].Addr().Is6() {
		ipv6 := []string{"2001:db8:6443::/64", "3fff:6443::/64", "fd00:6443::/64", "100:0:0:1::/64"}
		own.apiServer, own.nameserver = next(ipv6...), next(ipv6...)
	}
	if slices.Contains([]netip.Addr{own.apiServer, own.metrics, own.nameserver}, netip.Addr{}) {
		return own, errors.New("the cluster's ranges leave no address for the API server; keep them clear of 198.51.100.0/24 and 2001:db8:6443::/64")
	}
	return own, nil
}

func (b builder) forwardPolicy(network simconfig.Settings) (simconfig.ForwardPolicy, error) {
	own, err := b.ownAddresses()
	if err != nil {
		return simconfig.ForwardPolicy{}, err
	}
	policy := simconfig.ForwardPolicy{
		Synthetic: slices.Concat(network.PodCIDRs, network.ServiceCIDRs, network.NodeCIDRs, ipam.Single([]netip.Addr{own.apiServer, own.metrics, own.nameserver})),
		Closed:    []uint32{b.ports.Etcd, b.ports.EtcdPeer, b.ports.Daemon},
		Confined:  config.InContainer(b.options.Runtime),
	}
	for _, pool := range ipam.LoadBalancerPools(corev1.IPv4Protocol, corev1.IPv6Protocol) {
		policy.Synthetic = append(policy.Synthetic, ipam.Without(pool, network.RealAddresses)...)
	}
	policy.Ranges, policy.Names, err = config.SplitForwardAllow(b.options.ForwardAllow)
	return policy, err
}
