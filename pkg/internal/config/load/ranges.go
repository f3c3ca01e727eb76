package load

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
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

// defaultRange is a range that the user did not set.
type defaultRange struct {
	field  string
	prefix netip.Prefix
}

// chooseDefaultRanges fits the ranges that the user did not give to those that they did: it takes
// the address families that Services need, and moves a default that overlaps anything of the user's.
func (l *patched) chooseDefaultRanges() {
	taken := config.RealAddresses(&l.Cluster)
	if l.Options.Runtime == config.Podman && len(l.Options.ForwardAllow) > 0 {
		// An allowed name is likely that of a container, and podman's first networks lie here.
		taken = append(taken, netip.MustParsePrefix("10.88.0.0/13"))
	}
	given := map[string][]netip.Prefix{}
	for _, field := range rangeFields() {
		if l.Origins[field] == "" {
			continue
		}
		ranges, err := config.ParseCIDRs(l.Fields[field].String())
		if err != nil {
			return // CheckCIDRs has reported it.
		}
		given[field], taken = ranges, append(taken, ranges...)
	}

	var defaults []defaultRange
	for _, field := range rangeFields() {
		if given[field] == nil {
			for _, isIPv4 := range serviceFamilies(given) {
				defaults = append(defaults, defaultRange{field, l.usualRange(field, isIPv4)})
			}
		}
	}
	// Those that can stay are reserved first, so that one which moves displaces no other.
	var moving []*defaultRange
	occupied := slices.Clone(taken)
	for index, d := range defaults {
		if slices.ContainsFunc(taken, d.prefix.Overlaps) {
			moving = append(moving, &defaults[index])
		} else {
			occupied = append(occupied, d.prefix)
		}
	}
	for _, d := range moving {
		// If no range is free it stays, and checkRanges reports the overlap.
		if free, found := ipam.FirstFree(config.SparePools(d.prefix.Addr().Is4()), d.prefix.Bits(), occupied); found {
			d.prefix, occupied = free, append(occupied, free)
		}
	}

	texts := map[string][]string{}
	for _, d := range defaults {
		texts[d.field] = append(texts[d.field], d.prefix.String())
	}
	for field, ranges := range texts {
		l.Fields[field].SetString(strings.Join(ranges, ","))
	}
}

// RangesMayMove reports whether there is a setting that could make Resolve change a default address range.
func (l *Merged) RangesMayMove() bool {
	_, hasPool := kwokcompat.PodPool(l.Controller.CIDR)
	namesAddresses := func(arg v1alpha1.ExtraArg) bool {
		return slices.Contains([]string{"service-cluster-ip-range", "cluster-cidr", "advertise-address", "bind-address"}, arg.Key)
	}
	return l.Controller.CIDR != "" && hasPool || len(l.Options.ForwardAllow)+len(config.RealAddresses(&l.Cluster)) > 0 ||
		slices.ContainsFunc(rangeFields(), func(field string) bool { return l.Origins[field] != "" }) ||
		slices.ContainsFunc(l.Patches, func(p config.Patch) bool { return slices.ContainsFunc(p.ExtraArgs, namesAddresses) })
}

// serviceFamilies lists the Services' address families in order, with true for IPv4.
func serviceFamilies(given map[string][]netip.Prefix) []bool {
	var families []bool
	for _, prefix := range given["serviceCIDR"] {
		families = append(families, prefix.Addr().Is4())
	}
	if len(families) > 0 {
		return families
	}
	for _, ranges := range given {
		if len(ranges) == 1 && ranges[0].Addr().Is6() {
			return []bool{false}
		}
	}
	return []bool{true}
}

// usualRange is the default of a field that the user has not set.
func (l *patched) usualRange(field string, isIPv4 bool) netip.Prefix {
	if isIPv4 {
		return netip.MustParsePrefix(l.Fields[field].String())
	}
	// The controller manager cuts at most 65,536 ranges, of /64 each, from the pods' range.
	return netip.MustParsePrefix(map[string]string{"podCIDR": "fd00:10:244::/48", "serviceCIDR": "fd00:10:96::/112", "nodeCIDR": "fd00:100:64::/64"}[field])
}
