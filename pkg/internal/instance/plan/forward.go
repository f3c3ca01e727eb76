package plan

import (
	"net/netip"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/loadbalancer"
)

func (b builder) forwardPolicy(network simulator.Options) (forward.Policy, error) {
	own, err := b.ownAddresses()
	if err != nil {
		return forward.Policy{}, err
	}
	policy := forward.Policy{
		MadeUp:   slices.Concat(network.PodCIDRs, network.ServiceCIDRs, network.NodeCIDRs, ipam.Single([]netip.Addr{own.apiServer, own.metrics})),
		Closed:   []uint32{b.ports.Etcd, b.ports.EtcdPeer, b.ports.Daemon},
		Confined: config.InContainer(b.options.Runtime),
	}
	for _, pool := range loadbalancer.Pools() {
		policy.MadeUp = append(policy.MadeUp, ipam.Without(pool, network.RealAddresses)...)
	}
	policy.Ranges, policy.Names, err = config.SplitForwardAllow(b.options.ForwardAllow)
	return policy, err
}
