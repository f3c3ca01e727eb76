package config

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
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

// HostBits returns the number of address bits that follow the prefix.
func HostBits(prefix netip.Prefix) int {
	return prefix.Addr().BitLen() - prefix.Bits()
}

// CheckCIDRs fails for ranges that are malformed, too small or reserved.
func CheckCIDRs(text string) error {
	ranges, err := ParseCIDRs(text)
	if err != nil {
		return err
	}
	for _, prefix := range ranges {
		// The API server wants 8 addresses for Services, and fewer are of no use to pods or nodes.
		if HostBits(prefix) < 3 {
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

// RealAddresses lists the addresses of real hosts that the user has named. Synthetic addresses must not overlap them.
func RealAddresses(cluster *v1alpha1.KwokctlConfiguration) []netip.Prefix {
	allowed, _, _ := SplitForwardAllow(cluster.Options.ForwardAllow) // checkForwardAllow reports an error.
	// A wider range, such as 0.0.0.0/0, would leave no free range. It allows every address that is not synthetic.
	ranges := slices.DeleteFunc(allowed, func(prefix netip.Prefix) bool { return prefix.Bits() < 8 || prefix.Addr().Is6() && prefix.Bits() < 16 })
	addresses := []netip.Addr{AdvertisedAddress(cluster)}
	for _, text := range []string{cluster.Options.BindAddress, cluster.Options.KubeApiserverBindAddress} {
		address, _ := netip.ParseAddr(text) // checkAddress reports an error.
		addresses = append(addresses, address)
	}
	return append(ranges, ipam.Single(slices.DeleteFunc(addresses, func(address netip.Addr) bool { return !address.IsGlobalUnicast() }))...)
}

// SparePools hold the ranges that replace a default which overlaps a range of the user's. They leave out
// 172.16.0.0/12 and 192.168.0.0/16, where the user's machine and containers are likely to be.
func SparePools(isIPv4 bool) []netip.Prefix {
	if isIPv4 {
		return []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("244.0.0.0/6")}
	}
	return []netip.Prefix{netip.MustParsePrefix("fd00::/8"), netip.MustParsePrefix("2001:db8::/32"), netip.MustParsePrefix("3fff::/20")}
}

// ParseForwardAllow reads an item of forwardAllow, which is a range, or else a host's name.
func ParseForwardAllow(text string) (prefix netip.Prefix, name string, err error) {
	if prefix, err := netip.ParsePrefix(text); err == nil && !prefix.Addr().Is4In6() {
		if prefix != prefix.Masked() {
			return netip.Prefix{}, "", fmt.Errorf("%s is not the start of its range; write %s or %s", prefix, prefix.Masked(), prefix.Addr())
		}
		return prefix, "", nil
	}
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), "", nil
	}
	if strings.HasPrefix(text, "*") || strings.Trim(text, "0123456789.") == "" || checkSAN(text) != nil {
		return netip.Prefix{}, "", fmt.Errorf("want an IP address, a range or a host name, with no port, found %q", text)
	}
	return netip.Prefix{}, strings.ToLower(text), nil
}

// SplitForwardAllow reads all items of forwardAllow.
func SplitForwardAllow(texts []string) (ranges []netip.Prefix, names []string, err error) {
	for _, text := range texts {
		switch prefix, name, err := ParseForwardAllow(text); {
		case err != nil:
			return nil, nil, err
		case name != "":
			names = append(names, name)
		default:
			ranges = append(ranges, prefix)
		}
	}
	return ranges, names, nil
}

func checkForwardAllow(text string) error {
	_, _, err := ParseForwardAllow(text)
	return err
}
