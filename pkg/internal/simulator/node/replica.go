package node

import (
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// enter assigns a node to the leader until it has its address and pod ranges, so that only one
// replica allocates them. The update carries the resourceVersion on which this was decided.
func (c *Controller) enter(node *corev1.Node) (leave func(), ours bool) {
	if !c.awaitsAllocation(node) {
		return c.share.EnterNode(node.Name)
	}
	return c.share.EnterLeader()
}

func (c *Controller) awaitsAllocation(node *corev1.Node) bool {
	return !hasPodRanges(node) && !c.allocator.sharesPool || !hasAddress(&node.Status, corev1.NodeInternalIP) && !c.allocator.endpoint.IsValid()
}

// leftLeader reports whether a write has moved a node from the leader to the replica that owns its slot.
func (c *Controller) leftLeader(before, after *corev1.Node) bool {
	return c.share != nil && c.awaitsAllocation(before) && !c.awaitsAllocation(after)
}

// observeUnowned counts another replica's node in the rules' status, once that replica has nothing left to write.
func (c *Controller) observeUnowned(node *corev1.Node, rules rule.Set) {
	c.warnings.forget(node.Name)
	c.stages.Forget(workloop.Key{Name: node.Name})
	dryRun := c.planner
	dryRun.allocate = func(*corev1.Node) (Network, []netip.Prefix, error) { return Network{}, nil, nil }
	// Each replica publishes its own endpoint.
	applied := readRecord(node).Published
	dryRun.settings.Endpoint.IP, _ = netip.ParseAddr(applied.IP) // None gives the zero address.
	dryRun.settings.Endpoint.Hostname, dryRun.settings.KubeletPort = applied.Hostname, applied.Port
	if c.stages.Active() {
		dryRun.statusWriter = byStages
	}
	if next, err := dryRun.next(node, rules, time.Now()); err == nil && next.part == partNone {
		c.rules.Report(node.Name, next.outcome)
	}
}

// takeOver tells subscribers of the gained nodes as if those were new.
func (c *Controller) takeOver(gained func(node string) bool) {
	for _, item := range c.store.List() {
		node := item.(*corev1.Node)
		if !c.scope.contains(node) {
			continue
		}
		if gained(node.Name) || c.awaitsAllocation(node) {
			c.loop.Add(workloop.Key{Name: node.Name})
		}
		if gained(node.Name) {
			for _, notify := range c.subscribers {
				notify(Info{}, infoOf(node))
			}
		}
	}
}

// CountOf returns the number of managed nodes for which owns is true.
func (c *Controller) CountOf(owns func(node string) bool) (count int) {
	for _, item := range c.store.List() {
		if node := item.(*corev1.Node); c.scope.contains(node) && owns(node.Name) {
			count++
		}
	}
	return count
}

// Recorded reports whether the allocator has recorded the addresses and ranges of a cached node.
func (c *Controller) Recorded(item any) bool {
	node := item.(*corev1.Node)
	addresses, ranges := ipam.Single(internalIPs(node)), podRanges(node)
	return (len(addresses) == 0 || c.allocator.addresses.Holds(node.UID, addresses)) &&
		(len(ranges) == 0 || c.allocator.ranges.Holds(node.UID, ranges))
}

// splitOverflow reserves the top eighth of a pool for pods that do not fit
// in their node's range. A replica cannot see in time what another has just
// allocated, so ranges and such pods must use separate parts of the pool.
func splitOverflow(pool netip.Prefix) (forRanges []netip.Prefix, overflow netip.Prefix) {
	overflow = pool
	for len(forRanges) < 3 && !overflow.IsSingleIP() {
		var lower netip.Prefix
		lower, overflow = ipam.Halves(overflow)
		forRanges = append(forRanges, lower)
	}
	return forRanges, overflow
}

func withoutOverflow(wants []ipam.Want) []ipam.Want {
	limited := make([]ipam.Want, len(wants))
	for i, want := range wants {
		for _, source := range want {
			forRanges, _ := splitOverflow(source.Within)
			for _, within := range forRanges {
				limited[i] = append(limited[i], ipam.Source{Within: within, Bits: source.Bits})
			}
		}
	}
	return limited
}

// replicaPodAddressWants does not use a range that nodes share, because
// the first node's replica may not have seen the second node yet.
func (a *allocator) replicaPodAddressWants(node Info) []ipam.Want {
	shared := a.ranges.Shares(node.UID)
	partitionOf := func(within netip.Prefix, outside *ipam.Ledger) ipam.Source {
		return ipam.Source{Within: within, Bits: within.Addr().BitLen(), Outside: outside, Partition: a.share}
	}
	var wants []ipam.Want
	for _, own := range node.PodRanges {
		var want ipam.Want
		if a.sharesPool && slices.ContainsFunc(a.podCIDRs, own.Overlaps) {
			want = append(want, partitionOf(own, nil))
		} else if !shared {
			want = append(want, ipam.AddressIn(own))
		}
		for _, pool := range a.podCIDRs {
			switch {
			case !shared && !node.Overflows || pool.Addr().Is4() != own.Addr().Is4():
			case a.sharesPool:
				want = append(want, partitionOf(pool, nil))
			default:
				_, overflow := splitOverflow(pool)
				want = append(want, partitionOf(overflow, a.ranges))
			}
		}
		if len(want) == 0 {
			// The cluster has no pool of this family.
			want = append(want, partitionOf(own, nil))
		}
		wants = append(wants, want)
	}
	return wants
}
