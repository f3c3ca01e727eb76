package shard

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
)

// A node belongs to one of nodeSlots by its name, and an address of a shared pool by
// its last byte. Replicas of different versions must agree on both, and on assign.
const (
	nodeSlots = 256
	// leaderSlot is the work that concerns the whole cluster.
	leaderSlot = nodeSlots
)

// slots is a bit set of slots.
type slots [nodeSlots/8 + 1]byte

func slotOf(node string) int { return int(sha256.Sum256([]byte(node))[0]) }

func (s slots) has(slot int) bool { return s[slot/8]>>(slot%8)&1 == 1 }

func (s *slots) add(slot int) { s[slot/8] |= 1 << (slot % 8) }

func (s slots) empty() bool { return s == slots{} }

func (s slots) with(other slots) slots {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

func (s slots) without(other slots) slots {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

func (s slots) within(other slots) slots { return s.without(s.without(other)) }

// count leaves out the leader's slot.
func (s slots) count() (n int) {
	for _, b := range s[:nodeSlots/8] {
		n += bits.OnesCount8(b)
	}
	return n
}

func (s slots) hasNode(name string) bool { return s.has(slotOf(name)) }

func (s slots) String() string { return hex.EncodeToString(s[:]) }

// parseSlots returns all slots for text that it cannot read, so that none is used twice.
func parseSlots(text string) slots {
	var all slots
	if data, err := hex.DecodeString(text); err == nil && len(data) == len(all) {
		return slots(data)
	}
	for slot := range leaderSlot + 1 {
		all.add(slot)
	}
	return all
}

// assign gives each replica an equal number of node slots, give or take one. Every pair of slot and
// replica has a fixed rank and the best pairs go first, so few slots move when a replica joins or leaves.
func assign(replicas []string) map[string]slots {
	type pair struct {
		rank    uint64
		slot    int
		replica string
	}
	var pairs []pair
	for _, replica := range replicas {
		for slot := range nodeSlots {
			sum := sha256.Sum256(append([]byte{byte(slot)}, replica...))
			pairs = append(pairs, pair{binary.BigEndian.Uint64(sum[:]), slot, replica})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.rank, b.rank) })
	var assigned slots
	byReplica := map[string]slots{}
	// The second pass assigns the remainder.
	for extra := range 2 {
		for _, p := range pairs {
			if own := byReplica[p.replica]; !assigned.has(p.slot) && own.count() < nodeSlots/len(replicas)+extra {
				own.add(p.slot)
				assigned.add(p.slot)
				byReplica[p.replica] = own
			}
		}
	}
	return byReplica
}
