package node

import (
	"errors"
	"fmt"
	"math/bits"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

// maxRangePods fills a /16. A larger capacity, such as the common "1M", means
// no limit. A few ranges of that size would use up the pool, so such a node
// gets an ordinary range and its other pods take addresses from the pool.
const maxRangePods = 1<<16 - 2

// allocator owns the nodes' addresses and pod ranges.
type allocator struct {
	nodeCIDRs, podCIDRs []netip.Prefix
	// endpoint is the address of all nodes, if it is valid, and sharesPool gives them all the whole pod pool.
	endpoint   netip.Addr
	sharesPool bool
	// externalRanges leaves the pod ranges to the controller manager.
	externalRanges bool

	addresses, ranges *ipam.Ledger
	share             *shard.Share
}

func newAllocator(settings Settings) *allocator {
	return &allocator{endpoint: settings.Endpoint.IP, sharesPool: settings.ExternalCluster && SharesPool(settings.PodCIDRs), externalRanges: settings.ExternalRanges,
		nodeCIDRs: settings.NodeCIDRs, podCIDRs: settings.PodCIDRs, addresses: ipam.NewLedger(), ranges: ipam.NewLedger(), share: settings.Share}
}

func (a *allocator) observe(node *corev1.Node) {
	a.addresses.Observe(node.UID, ipam.Single(internalIPs(node)))
	a.ranges.Observe(node.UID, podRanges(node))
}

func (a *allocator) release(node *corev1.Node) {
	a.addresses.Release(node.UID)
	a.ranges.Release(node.UID)
}

// allocate finds the addresses and pod ranges that node lacks. It fails only for a node that has not been observed.
func (a *allocator) allocate(node *corev1.Node) (network Network, ranges []netip.Prefix, err error) {
	if !hasAddress(&node.Status, corev1.NodeInternalIP) && !a.endpoint.IsValid() {
		var wants []ipam.Want
		for _, pool := range a.nodeCIDRs {
			// A user may have set a pod range that overlaps the node address pool.
			unused := ipam.AddressIn(pool)
			unused.Outside = a.ranges
			wants = append(wants, ipam.Want{unused, ipam.AddressIn(pool)})
		}
		addresses, err := a.addresses.Allocate(node.UID, wants)
		if errors.Is(err, ipam.ErrFull) {
			return Network{Problem: fmt.Sprintf("no node address is free in %v: delete a node or use a larger range", a.nodeCIDRs)}, nil, nil
		} else if err != nil {
			return Network{}, nil, err
		}
		network.Addresses = ipam.Addrs(addresses)
	}
	if !hasPodRanges(node) {
		if a.externalRanges {
			network.AwaitsRanges = true
			network.Problem = fmt.Sprintf("the controller manager has given it no pod range from %v: see that it runs, delete a node or use a larger cluster-cidr", a.podCIDRs)
			return network, nil, nil
		}
		if a.sharesPool {
			return network, a.podCIDRs, nil
		}
		pods := podCapacity(node)
		wants := rangeWants(a.podCIDRs, pods)
		if a.share != nil {
			wants = withoutOverflow(wants)
		}
		ranges, err = a.ranges.Allocate(node.UID, wants)
		if errors.Is(err, ipam.ErrFull) {
			network.Problem = fmt.Sprintf("no range for %d pods is free in %v: delete a node, lower the pod capacity or use a larger pool", pods, a.podCIDRs)
			return network, nil, nil
		}
	}
	return network, ranges, err
}

// rangeWants sizes a range for a pod capacity. A range cannot be changed later, so a
// small one is made larger than needed (a /24 for 110 pods) while the pool allows.
func rangeWants(pools []netip.Prefix, pods int64) []ipam.Want {
	if pods > maxRangePods {
		pods = defaultPods
	}
	tight := hostBits(pods)
	padded := max(tight, min(tight+1, 8))
	var wants []ipam.Want
	for _, pool := range pools {
		length := pool.Addr().BitLen()
		wants = append(wants, ipam.Want{{Within: pool, Bits: length - padded}, {Within: pool, Bits: length - tight}})
	}
	return wants
}

// hostBits sizes the smallest range for pods. Two of its addresses are not given to them.
func hostBits(pods int64) int { return bits.Len64(uint64(max(pods, 1)) + 1) }

func (a *allocator) podAddressWants(node Info) []ipam.Want {
	if a.share != nil {
		return a.replicaPodAddressWants(node)
	}
	overflows := node.Overflows || a.ranges.Shares(node.UID)
	var wants []ipam.Want
	for _, own := range node.PodRanges {
		// A user may have set a node address that lies in the range.
		want := ipam.Want{{Within: own, Bits: own.Addr().BitLen(), Outside: a.addresses}}
		for _, pool := range a.podCIDRs {
			if !overflows || pool.Addr().Is4() != own.Addr().Is4() {
				continue
			}
			// Ranges are cut from the bottom of the pool, so the upper half goes first.
			_, upper := ipam.Halves(pool)
			for _, within := range []netip.Prefix{upper, pool} {
				want = append(want, ipam.Source{Within: within, Bits: pool.Addr().BitLen(), Outside: a.ranges})
			}
		}
		wants = append(wants, want)
	}
	return wants
}
