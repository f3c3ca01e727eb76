package plan

import (
	"net/netip"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/forward"
	"github.com/kwokctl/kwokctl/pkg/internal/metricsapi"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/loadbalancer"
)

func (b builder) forwardPolicy(network simulator.Options) (forward.Policy, error) {
	policy := forward.Policy{
		MadeUp:   slices.Concat(network.PodCIDRs, network.ServiceCIDRs, network.NodeCIDRs, loadbalancer.Pools()),
		Closed:   []uint32{b.ports.Etcd, b.ports.EtcdPeer, b.ports.Daemon},
		Confined: config.InContainer(b.options.Runtime),
	}
	for _, text := range []string{advertisedIPv4, advertisedIPv6, metricsapi.EndpointIP} {
		address := netip.MustParseAddr(text)
		policy.MadeUp = append(policy.MadeUp, netip.PrefixFrom(address, address.BitLen()))
	}
	var err error
	policy.Ranges, policy.Names, err = config.SplitForwardAllow(b.options.ForwardAllow)
	return policy, err
}
