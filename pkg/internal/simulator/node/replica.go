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

// enter gives a node to the leader until it has its address and pod ranges, so
// that those have one allocator. An update names the version that this was decided on.
func (c *Controller) enter(node *corev1.Node) (leave func(), ours bool) {
	if !c.awaitsAllocation(node) {
		return c.share.EnterNode(node.Name)
	}
	return c.share.EnterLeader()
}

func (c *Controller) awaitsAllocation(node *corev1.Node) bool {
	return !hasPodRanges(node) && !c.allocator.sharesPool || !hasAddress(&node.Status, corev1.NodeInternalIP) && !c.allocator.endpoint.IsValid()
}

// passesOn reports whether a write has taken a node from the leader to the replica that is to keep it.
func (c *Controller) passesOn(before, after *corev1.Node) bool {
	return c.share != nil && c.awaitsAllocation(before) && !c.awaitsAllocation(after)
}

// follow counts another replica's node towards the status of rules, once that replica has nothing left to write.
func (c *Controller) follow(node *corev1.Node, rules rule.Set) {
	c.warnings.forget(node.Name)
	c.stages.Forget(workloop.Key{Name: node.Name})
	onlooker := c.planner
	onlooker.allocate = func(*corev1.Node) (Network, []netip.Prefix, error) { return Network{}, nil, nil }
	// Each replica publishes its own endpoint.
	given := readRecord(node).Published
	onlooker.settings.Endpoint.IP, _ = netip.ParseAddr(given.IP) // None gives the zero address.
	onlooker.settings.Endpoint.Hostname, onlooker.settings.KubeletPort = given.Hostname, given.Port
	if c.stages.Active() {
		onlooker.author = byStages
	}
	if next, err := onlooker.next(node, rules, time.Now()); err == nil && next.part == partNone {
		c.rules.Report(node.Name, next.outcome)
	}
}

// takeOver tells subscribers of the gained nodes as if those were new.
func (c *Controller) takeOver(gained func(node string) bool) {
	for _, item := range c.store.List() {
		node := item.(*corev1.Node)
		if !c.scope.holds(node) {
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

// CountOf returns the number of managed nodes that owns picks.
func (c *Controller) CountOf(owns func(node string) bool) (count int) {
	for _, item := range c.store.List() {
		if node := item.(*corev1.Node); c.scope.holds(node) && owns(node.Name) {
			count++
		}
	}
	return count
}

// Recorded reports whether the addresses and ranges that a cached node shows are known to be taken.
func (c *Controller) Recorded(item any) bool {
	node := item.(*corev1.Node)
	addresses, ranges := ipam.Single(internalIPs(node)), podRanges(node)
	return (len(addresses) == 0 || c.allocator.addresses.Holds(node.UID, addresses)) &&
		(len(ranges) == 0 || c.allocator.ranges.Holds(node.UID, ranges))
}

// splitCommons sets the top eighth of a pool aside for the pods that have no
// room in a range of their node's own. No replica can tell in time what another
// has just given, so ranges and such pods must not come from the same place.
func splitCommons(pool netip.Prefix) (forRanges []netip.Prefix, commons netip.Prefix) {
	commons = pool
	for len(forRanges) < 3 && !commons.IsSingleIP() {
		var lower netip.Prefix
		lower, commons = ipam.Halves(commons)
		forRanges = append(forRanges, lower)
	}
	return forRanges, commons
}

func sparingCommons(wants []ipam.Want) []ipam.Want {
	spared := make([]ipam.Want, len(wants))
	for i, want := range wants {
		for _, source := range want {
			forRanges, _ := splitCommons(source.Within)
			for _, within := range forRanges {
				spared[i] = append(spared[i], ipam.Source{Within: within, Bits: source.Bits})
			}
		}
	}
	return spared
}

// replicaPodAddressWants does not use a range that nodes share, as the replica
// of the first of them may have yet to see the second.
func (a *allocator) replicaPodAddressWants(node Info) []ipam.Want {
	shared := a.ranges.Shares(node.UID)
	portionOf := func(within netip.Prefix, outside *ipam.Ledger) ipam.Source {
		return ipam.Source{Within: within, Bits: within.Addr().BitLen(), Outside: outside, Portion: a.share}
	}
	var wants []ipam.Want
	for _, own := range node.PodRanges {
		var want ipam.Want
		if a.sharesPool && slices.ContainsFunc(a.podCIDRs, own.Overlaps) {
			want = append(want, portionOf(own, nil))
		} else if !shared {
			want = append(want, ipam.AddressIn(own))
		}
		for _, pool := range a.podCIDRs {
			switch {
			case !shared && !node.Boundless || pool.Addr().Is4() != own.Addr().Is4():
			case a.sharesPool:
				want = append(want, portionOf(pool, nil))
			default:
				_, commons := splitCommons(pool)
				want = append(want, portionOf(commons, a.ranges))
			}
		}
		if len(want) == 0 {
			// The cluster has no pool of this family.
			want = append(want, portionOf(own, nil))
		}
		wants = append(wants, want)
	}
	return wants
}
