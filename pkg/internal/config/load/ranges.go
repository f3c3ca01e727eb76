package load

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// ParseCIDRs parses one address range, or an IPv4 and an IPv6 range with a comma between, in either order.
func ParseCIDRs(text string) ([]netip.Prefix, error) {
	var ranges []netip.Prefix
	for part := range strings.SplitSeq(text, ",") {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(part))
		if err != nil || prefix.Addr().Is4In6() {
			return nil, fmt.Errorf("want a range such as 10.0.0.0/16 or fd00::/64, found %q", part)
		}
		if prefix != prefix.Masked() {
			return nil, fmt.Errorf("%s is not the start of its range; write %s", prefix, prefix.Masked())
		}
		ranges = append(ranges, prefix)
	}
	if len(ranges) > 2 || len(ranges) == 2 && ranges[0].Addr().Is4() == ranges[1].Addr().Is4() {
		return nil, fmt.Errorf("want one range, or one IPv4 and one IPv6 range, found %q", text)
	}
	return ranges, nil
}

func hostBits(prefix netip.Prefix) int {
	return prefix.Addr().BitLen() - prefix.Bits()
}

func checkCIDRs(text string) error {
	ranges, err := ParseCIDRs(text)
	if err != nil {
		return err
	}
	for _, prefix := range ranges {
		// The API server wants 8 addresses for Services, and fewer are of no use to pods or nodes.
		if hostBits(prefix) < 3 {
			return fmt.Errorf("%s is too small; give a range of at least 8 addresses", prefix)
		}
		// The API server refuses these as the addresses of endpoints.
		for _, special := range []string{"0.0.0.0/32", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4", "::/127", "fe80::/10", "ff00::/8"} {
			if prefix.Overlaps(netip.MustParsePrefix(special)) {
				return fmt.Errorf("%s overlaps the reserved range %s; choose a private range", prefix, special)
			}
		}
	}
	return nil
}

func rangeFields() []string { return []string{"podCIDR", "serviceCIDR", "nodeCIDR"} }

// resolveRanges settles the three ranges. It must follow resolvePatches.
func (l *loader) resolveRanges() {
	l.adoptClusterCIDR()
	l.chooseDefaultRanges()
	l.checkRanges()
	l.checkFamilies()
	l.checkNodeRanges()
}

// adoptClusterCIDR makes the controller manager's range that of the pods. Upstream ignores it unless it allocates.
func (l *loader) adoptClusterCIDR() {
	if text, origin := l.arg(componentname.KubeControllerManager, "cluster-cidr"); origin != "" && AllocatesNodeRanges(&l.Cluster) {
		l.options.PodCIDR, l.origins["podCIDR"] = text, origin
		if err := checkCIDRs(text); err != nil {
			l.fail(origin, err)
		}
	}
}

// checkNodeRanges refuses more nodes than the controller manager has ranges for.
func (l *loader) checkNodeRanges() {
	if !AllocatesNodeRanges(&l.Cluster) {
		return
	}
	ranges, _ := ParseCIDRs(l.options.PodCIDR) // checkCIDRs has reported an error.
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
		if bits := size - prefix.Bits(); bits >= 0 && bits < 31 && int64(l.options.Nodes) > 1<<bits {
			l.fail(l.name("nodes"), fmt.Errorf("%s (%s) holds the /%d ranges of %d nodes only; give a larger range, or a larger %s=%s",
				prefix, l.name("podCIDR"), size, 1<<bits, componentname.KubeControllerManager, flag))
		}
	}
}

// checkRanges holds the ranges against each other and against the number of nodes.
func (l *loader) checkRanges() {
	type owned struct {
		field  string
		prefix netip.Prefix
	}
	var earlier []owned
	for _, field := range rangeFields() {
		ranges, _ := ParseCIDRs(l.fields[field].String()) // checkCIDRs has reported an error.
		for _, prefix := range ranges {
			for _, other := range earlier {
				if prefix.Overlaps(other.prefix) {
					l.fail(l.name(field), fmt.Errorf("%s overlaps %s (%s); change one of them", prefix, other.prefix, l.name(other.field)))
				}
			}
			if address := AdvertisedAddress(&l.Cluster); prefix.Contains(address) {
				_, origin := l.arg(componentname.KubeApiserver, "advertise-address")
				l.fail(origin, fmt.Errorf("%s lies in %s (%s); change one of them", address, prefix, l.name(field)))
			}
			earlier = append(earlier, owned{field, prefix})
			// The first and the last address of a range are not for hosts.
			if room := int64(1)<<min(hostBits(prefix), 62) - 2; field == "nodeCIDR" && room > 0 && int64(l.options.Nodes) > room {
				l.fail(l.name("nodes"), fmt.Errorf("%s (%s) has room for %d nodes only; give a larger range", prefix, l.name(field), room))
			}
		}
	}
}

// checkFamilies wants pods and nodes to have addresses in the family that Services get by default.
func (l *loader) checkFamilies() {
	services, err := ParseCIDRs(l.options.ServiceCIDR)
	if err != nil {
		return // checkCIDRs has reported it.
	}
	family := map[bool]string{true: "IPv4", false: "IPv6"}[services[0].Addr().Is4()]
	sameFamily := func(prefix netip.Prefix) bool { return prefix.Addr().Is4() == services[0].Addr().Is4() }
	for _, owner := range []struct{ field, pods string }{{"podCIDR", "pods"}, {"nodeCIDR", "pods on the host's network"}} {
		if ranges, err := ParseCIDRs(l.fields[owner.field].String()); err == nil && !slices.ContainsFunc(ranges, sameFamily) {
			l.fail(l.name(owner.field), fmt.Errorf("has no %s range, so %s could not be endpoints of Services, which are %s (%s); give it one, or change the Services' range",
				family, owner.pods, family, l.name("serviceCIDR")))
		}
	}
}
