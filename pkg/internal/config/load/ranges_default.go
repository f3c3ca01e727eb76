package load

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
)

// defaultRange is a range that the user left to us.
type defaultRange struct {
	field  string
	prefix netip.Prefix
}

// chooseDefaultRanges fits the ranges that the user did not give to those that they did: it takes
// the address families that Services need, and moves a default that overlaps anything of the user's.
func (l *loader) chooseDefaultRanges() {
	taken := RealAddresses(&l.Cluster)
	if l.options.Runtime == Podman && len(l.options.ForwardAllow) > 0 {
		// An allowed name is likely that of a container, and podman's first networks lie here.
		taken = append(taken, netip.MustParsePrefix("10.88.0.0/13"))
	}
	given := map[string][]netip.Prefix{}
	for _, field := range rangeFields() {
		if l.origins[field] == "" {
			continue
		}
		ranges, err := ParseCIDRs(l.fields[field].String())
		if err != nil {
			return // checkCIDRs has reported it.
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
		// Without room it stays, and checkRanges reports the overlap.
		if free, found := ipam.FirstFree(sparePools(d.prefix.Addr().Is4()), d.prefix.Bits(), occupied); found {
			d.prefix, occupied = free, append(occupied, free)
		}
	}

	texts := map[string][]string{}
	for _, d := range defaults {
		texts[d.field] = append(texts[d.field], d.prefix.String())
	}
	for field, ranges := range texts {
		l.fields[field].SetString(strings.Join(ranges, ","))
	}
}

// clearOf returns a default IPv4 range, or a spare one if it overlaps the given ranges.
func clearOf(byDefault, given string) string {
	taken, _ := ParseCIDRs(given) // checkCIDRs reports an error.
	if usual := netip.MustParsePrefix(byDefault); slices.ContainsFunc(taken, usual.Overlaps) {
		if free, found := ipam.FirstFree(sparePools(true), usual.Bits(), taken); found {
			return free.String()
		}
	}
	return byDefault
}

// rangesMayMove reports, before resolve, whether there is a setting that a default range may give way to.
func (l *loader) rangesMayMove() bool {
	_, hasPool := podPool(l.controller.CIDR)
	namesAddresses := func(arg v1alpha1.ExtraArg) bool {
		return slices.Contains([]string{"service-cluster-ip-range", "cluster-cidr", "advertise-address", "bind-address"}, arg.Key)
	}
	return l.controller.CIDR != "" && hasPool || len(l.options.ForwardAllow)+len(RealAddresses(&l.Cluster)) > 0 ||
		slices.ContainsFunc(rangeFields(), func(field string) bool { return l.origins[field] != "" }) ||
		slices.ContainsFunc(l.patches, func(p patch) bool { return slices.ContainsFunc(p.ExtraArgs, namesAddresses) })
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
func (l *loader) usualRange(field string, isIPv4 bool) netip.Prefix {
	if isIPv4 {
		return netip.MustParsePrefix(l.fields[field].String())
	}
	// The controller manager cuts at most 65,536 ranges, of /64 each, from the pods' range.
	return netip.MustParsePrefix(map[string]string{"podCIDR": "fd00:10:244::/48", "serviceCIDR": "fd00:10:96::/112", "nodeCIDR": "fd00:100:64::/64"}[field])
}

// sparePools are where a default moves to. They leave out 172.16.0.0/12 and
// 192.168.0.0/16, where the user's machine and containers are likely to be.
func sparePools(isIPv4 bool) []netip.Prefix {
	if isIPv4 {
		return []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("244.0.0.0/6")}
	}
	return []netip.Prefix{netip.MustParsePrefix("fd00::/8"), netip.MustParsePrefix("2001:db8::/32"), netip.MustParsePrefix("3fff::/20")}
}

// RealAddresses lists what the user has named as addresses of real hosts, which made-up ones keep clear of.
func RealAddresses(cluster *v1alpha1.KwokctlConfiguration) []netip.Prefix {
	allowed, _, _ := SplitForwardAllow(cluster.Options.ForwardAllow) // checkForwardAllow reports an error.
	// A wider range, such as 0.0.0.0/0, would leave no room. It means all but the made-up addresses.
	ranges := slices.DeleteFunc(allowed, func(prefix netip.Prefix) bool { return prefix.Bits() < 8 || prefix.Addr().Is6() && prefix.Bits() < 16 })
	addresses := []netip.Addr{AdvertisedAddress(cluster)}
	for _, text := range []string{cluster.Options.BindAddress, cluster.Options.KubeApiserverBindAddress} {
		address, _ := netip.ParseAddr(text) // checkAddress reports an error.
		addresses = append(addresses, address)
	}
	return append(ranges, ipam.Single(slices.DeleteFunc(addresses, func(address netip.Addr) bool { return !address.IsGlobalUnicast() }))...)
}
