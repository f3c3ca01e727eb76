package ipam

import (
	"math"
	"net/netip"
)

// space is a multiset of prefixes, kept as one binary tree per family. Every
// operation takes time in proportion to the length of an address.
type space struct {
	v4, v6 *block
}

// block is a prefix in which something is held. A nil block is wholly free.
type block struct {
	halves  [2]*block
	holders int // of exactly this prefix
	total   int // of this prefix and of those inside it
	widest  int // the length of the widest free prefix inside it
}

func (s *space) root(addr netip.Addr) (**block, netip.Prefix) {
	if addr.Is4() {
		return &s.v4, netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	return &s.v6, netip.PrefixFrom(netip.IPv6Unspecified(), 0)
}

// add changes the number of holders of prefix by delta.
func (s *space) add(prefix netip.Prefix, delta int) {
	root, _ := s.root(prefix.Addr())
	*root = (*root).add(0, prefix, delta)
}

// overlaps counts the held prefixes that share an address with prefix.
func (s *space) overlaps(prefix netip.Prefix) int {
	root, _ := s.root(prefix.Addr())
	count := 0
	for b, depth := *root, 0; b != nil; depth++ {
		if depth == prefix.Bits() {
			return count + b.total
		}
		count += b.holders
		b = b.halves[bit(prefix.Addr(), depth)]
	}
	return count
}

// free returns the first free prefix of the given length that starts between from and to, inclusive.
func (s *space) free(bits int, from, to netip.Addr) (netip.Prefix, bool) {
	root, all := s.root(to)
	return (*root).free(all, bits, from, to)
}

func (b *block) add(depth int, prefix netip.Prefix, delta int) *block {
	if b == nil {
		b = &block{}
	}
	if b.total += delta; b.total == 0 {
		return nil
	}
	if depth == prefix.Bits() {
		b.holders += delta
	} else {
		half := bit(prefix.Addr(), depth)
		b.halves[half] = b.halves[half].add(depth+1, prefix, delta)
	}
	b.widest = math.MaxInt
	if b.holders == 0 {
		b.widest = min(b.halves[0].widestFree(depth+1), b.halves[1].widestFree(depth+1))
	}
	return b
}

func (b *block) widestFree(depth int) int {
	if b == nil {
		return depth
	}
	return b.widest
}

func (b *block) free(at netip.Prefix, bits int, from, to netip.Addr) (netip.Prefix, bool) {
	if b.widestFree(at.Bits()) > bits || last(at).Less(from) || to.Less(at.Addr()) {
		return netip.Prefix{}, false
	}
	if at.Bits() == bits {
		return at, !at.Addr().Less(from)
	}
	var halves [2]*block
	if b != nil {
		halves = b.halves
	}
	lower, upper := Halves(at)
	if found, ok := halves[0].free(lower, bits, from, to); ok {
		return found, true
	}
	return halves[1].free(upper, bits, from, to)
}
