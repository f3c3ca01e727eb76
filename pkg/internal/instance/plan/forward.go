package plan

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

func (b builder) forwardPolicy(network simconfig.Settings) (simconfig.ForwardPolicy, error) {
	own, err := b.ownAddresses()
	if err != nil {
		return simconfig.ForwardPolicy{}, err
	}
	policy := simconfig.ForwardPolicy{
		Synthetic: slices.Concat(network.PodCIDRs, network.ServiceCIDRs, network.NodeCIDRs, ipam.Single([]netip.Addr{own.apiServer, own.metrics})),
		Closed:    []uint32{b.ports.Etcd, b.ports.EtcdPeer, b.ports.Daemon},
		Confined:  config.InContainer(b.options.Runtime),
	}
	for _, pool := range ipam.LoadBalancerPools(corev1.IPv4Protocol, corev1.IPv6Protocol) {
		policy.Synthetic = append(policy.Synthetic, ipam.Without(pool, network.RealAddresses)...)
	}
	policy.Ranges, policy.Names, err = config.SplitForwardAllow(b.options.ForwardAllow)
	return policy, err
}
