package load

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

func rangeFields() []string { return []string{"podCIDR", "serviceCIDR", "nodeCIDR"} }

// resolveRanges chooses and checks the address ranges of pods, Services and nodes.
func (l *patched) resolveRanges() {
	l.adoptClusterCIDR()
	l.chooseDefaultRanges()
	l.checkRanges()
	l.checkFamilies()
	l.checkNodeRanges()
	l.checkForwarding()
}

// adoptClusterCIDR sets the pod range from the controller manager's cluster-cidr. Upstream ignores that flag unless it allocates node ranges.
func (l *patched) adoptClusterCIDR() {
	if text, origin := l.arg(componentname.KubeControllerManager, "cluster-cidr"); origin != "" && config.AllocatesNodeRanges(&l.Cluster) {
		l.Options.PodCIDR, l.Origins["podCIDR"] = text, origin
		if err := config.CheckCIDRs(text); err != nil {
			l.Fail(origin, err)
		}
	}
}

// checkNodeRanges refuses more nodes than the controller manager has ranges for.
func (l *patched) checkNodeRanges() {
	if !config.AllocatesNodeRanges(&l.Cluster) {
		return
	}
	ranges, _ := config.ParseCIDRs(l.Options.PodCIDR) // CheckCIDRs has reported an error.
	for _, prefix := range ranges {
		flag, size := "node-cidr-mask-size-ipv4", 24
		if prefix.Addr().Is6() {
			flag, size = "node-cidr-mask-size-ipv6", 64
		}
		for _, key := range []string{flag, "node-cidr-mask-size"} {
			text, _ := l.arg(componentname.KubeControllerManager, key)
			if given, _ := strconv.Atoi(text); given > 0 {
				flag, size = key, given
			}
		}
		// Upstream refuses a mask that is shorter than the range's.
		if bits := size - prefix.Bits(); bits >= 0 && bits < 31 && int64(l.Options.Nodes) > 1<<bits {
			l.Fail(l.Origin("nodes"), fmt.Errorf("%s (%s) holds the /%d ranges of %d nodes only; give a larger range, or a larger %s=%s",
				prefix, l.Origin("podCIDR"), size, 1<<bits, componentname.KubeControllerManager, flag))
		}
	}
}

// checkRanges refuses ranges that overlap, and a node range that is too small for the nodes.
func (l *patched) checkRanges() {
	type owned struct {
		field  string
		prefix netip.Prefix
	}
	var earlier []owned
	for _, field := range rangeFields() {
		ranges, _ := config.ParseCIDRs(l.Fields[field].String()) // CheckCIDRs has reported an error.
		for _, prefix := range ranges {
			for _, other := range earlier {
				if prefix.Overlaps(other.prefix) {
					l.Fail(l.Origin(field), fmt.Errorf("%s overlaps %s (%s); change one of them", prefix, other.prefix, l.Origin(other.field)))
				}
			}
			if address := config.AdvertisedAddress(&l.Cluster); prefix.Contains(address) {
				_, origin := l.arg(componentname.KubeApiserver, "advertise-address")
				l.Fail(origin, fmt.Errorf("%s lies in %s (%s); change one of them", address, prefix, l.Origin(field)))
			}
			earlier = append(earlier, owned{field, prefix})
			// The first and the last address of a range are not for hosts.
			if capacity := int64(1)<<min(config.HostBits(prefix), 62) - 2; field == "nodeCIDR" && capacity > 0 && int64(l.Options.Nodes) > capacity {
				l.Fail(l.Origin("nodes"), fmt.Errorf("%s (%s) has room for %d nodes only; give a larger range", prefix, l.Origin(field), capacity))
			}
		}
	}
}

// checkFamilies requires pods and nodes to have addresses in the family that Services get by default.
func (l *patched) checkFamilies() {
	services, err := config.ParseCIDRs(l.Options.ServiceCIDR)
	if err != nil {
		return // CheckCIDRs has reported it.
	}
	family := map[bool]string{true: "IPv4", false: "IPv6"}[services[0].Addr().Is4()]
	sameFamily := func(prefix netip.Prefix) bool { return prefix.Addr().Is4() == services[0].Addr().Is4() }
	for _, owner := range []struct{ field, pods string }{{"podCIDR", "pods"}, {"nodeCIDR", "pods on the host's network"}} {
		if ranges, err := config.ParseCIDRs(l.Fields[owner.field].String()); err == nil && !slices.ContainsFunc(ranges, sameFamily) {
			l.Fail(l.Origin(owner.field), fmt.Errorf("has no %s range, so %s could not be endpoints of Services, which are %s (%s); give it one, or change the Services' range",
				family, owner.pods, family, l.Origin("serviceCIDR")))
		}
	}
}

// checkForwarding refuses a forwardAllow entry inside a simulated range, which would have no effect.
func (l *patched) checkForwarding() {
	for _, text := range l.Options.ForwardAllow {
		allowed, _, _ := config.ParseForwardAllow(text) // checkForwardAllow has reported an error.
		for _, field := range rangeFields() {
			ranges, _ := config.ParseCIDRs(l.Fields[field].String())
			for _, simulated := range ranges {
				if simulated.Overlaps(allowed) && simulated.Bits() <= allowed.Bits() {
					l.Fail(l.Origin("forwardAllow"), fmt.Errorf("%s lies in %s (%s), whose addresses are synthetic and never dialled; give the cluster another range", text, simulated, l.Origin(field)))
				}
			}
		}
	}
}
