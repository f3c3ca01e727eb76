package ipam

import "net/netip"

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
