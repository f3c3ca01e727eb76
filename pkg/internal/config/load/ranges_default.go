package load

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
)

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
