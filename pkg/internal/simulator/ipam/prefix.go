package ipam

import (
	"net/netip"
	"slices"
)

// Single returns the prefixes that each hold just one of addrs.
func Single(addrs []netip.Addr) []netip.Prefix {
	prefixes := make([]netip.Prefix, len(addrs))
	for i, addr := range addrs {
		prefixes[i] = netip.PrefixFrom(addr, addr.BitLen())
	}
	return prefixes
}

// Addrs returns the first address of each prefix.
func Addrs(prefixes []netip.Prefix) []netip.Addr {
	addrs := make([]netip.Addr, len(prefixes))
	for i, prefix := range prefixes {
		addrs[i] = prefix.Addr()
	}
	return addrs
}

// Halves splits a masked prefix of more than one address.
func Halves(prefix netip.Prefix) (lower, upper netip.Prefix) {
	lower = netip.PrefixFrom(prefix.Addr(), prefix.Bits()+1)
	return lower, netip.PrefixFrom(last(lower).Next(), lower.Bits())
}

func last(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().As16()
	for i, hostBits := 15, prefix.Addr().BitLen()-prefix.Bits(); hostBits > 0; i, hostBits = i-1, hostBits-8 {
		bytes[i] |= 0xff >> max(0, 8-hostBits)
	}
	if prefix.Addr().Is4() {
		return netip.AddrFrom16(bytes).Unmap()
	}
	return netip.AddrFrom16(bytes)
}

// bit returns a bit of addr, counted from the most significant.
func bit(addr netip.Addr, index int) byte {
	index += 128 - addr.BitLen()
	return addr.As16()[index/8] >> (7 - index%8) & 1
}

// FirstFree returns the first prefix of the given length in pools that overlaps none of taken.
func FirstFree(pools []netip.Prefix, bits int, taken []netip.Prefix) (netip.Prefix, bool) {
	var want Want
	for _, pool := range pools {
		want = append(want, Source{Within: pool, Bits: bits})
	}
	ledger := NewLedger()
	ledger.hold("", taken)
	found, _, ok := ledger.choose(want)
	return found, ok
}

// Without returns the parts of a masked prefix that lie in none of holes.
func Without(prefix netip.Prefix, holes []netip.Prefix) []netip.Prefix {
	if !slices.ContainsFunc(holes, prefix.Overlaps) {
		return []netip.Prefix{prefix}
	}
	if slices.ContainsFunc(holes, func(hole netip.Prefix) bool { return hole.Overlaps(prefix) && hole.Bits() <= prefix.Bits() }) {
		return nil
	}
	lower, upper := Halves(prefix)
	return append(Without(lower, holes), Without(upper, holes)...)
}
