// Package ipam allocates addresses and ranges. It persists nothing:
// a Ledger is rebuilt from the objects in the API at every start.
package ipam

import (
	"errors"
	"net/netip"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

var (
	// ErrFull says that no source has a free prefix.
	ErrFull = errors.New("no free address or range")
	// ErrUnknownOwner says that the owner has not been observed yet, or has been released.
	ErrUnknownOwner = errors.New("unknown owner")
)

// Source is a place to allocate from.
type Source struct {
	// Within is a masked prefix.
	Within netip.Prefix
	// Bits is the length of the wanted prefix.
	Bits int
	// Outside, if set, is another Ledger whose prefixes are avoided too.
	Outside *Ledger
	// Partition, if set, is the part of Within from which no other process allocates.
	Partition Partition
}

// Partition selects single addresses. Its dynamic type must be comparable.
type Partition interface{ Contains(netip.Addr) bool }

// AddressIn returns the Source of single addresses in a prefix.
func AddressIn(within netip.Prefix) Source {
	return Source{Within: within, Bits: within.Addr().BitLen()}
}

// Want asks for one prefix from the first of its sources that has a free one.
type Want []Source

// Ledger records which objects hold which prefixes; an address is a prefix of full length. Call Observe
// and Release from an informer's event handler and Allocate from a worker. Allocate serves only known
// owners, so a worker that races with a deletion leaks nothing. A Ledger is safe for concurrent use.
type Ledger struct {
	mu      sync.Mutex
	space   space
	byOwner map[types.UID][]netip.Prefix
	// latest is the address last allocated from each source. Continuing from there,
	// as CNI plugins do, keeps a freed address unused for as long as possible.
	latest map[Source]netip.Addr
	// unseen holds the sources of the allocations that no object has shown yet.
	unseen map[types.UID][]Source
}

// NewLedger returns an empty Ledger.
func NewLedger() *Ledger {
	return &Ledger{byOwner: map[types.UID][]netip.Prefix{}, latest: map[Source]netip.Addr{}, unseen: map[types.UID][]Source{}}
}

// Observe records the masked prefixes that an object shows, even if others hold them too. If it
// shows none it keeps what it has, because the write of an allocation may still be in flight.
func (l *Ledger) Observe(owner types.UID, prefixes []netip.Prefix) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held, known := l.byOwner[owner]
	if !known || len(prefixes) > 0 && !slices.Equal(held, prefixes) {
		l.hold(owner, prefixes)
	}
	if len(prefixes) > 0 {
		delete(l.unseen, owner)
	}
}

// Holds reports whether owner is on record with just these prefixes.
func (l *Ledger) Holds(owner types.UID, prefixes []netip.Prefix) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Equal(l.byOwner[owner], prefixes)
}

// Release frees what owner holds and forgets it.
func (l *Ledger) Release(owner types.UID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hold(owner, nil)
	delete(l.byOwner, owner)
	delete(l.unseen, owner)
}

// Shares reports whether a prefix of owner overlaps that of another.
func (l *Ledger) Shares(owner types.UID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.byOwner[owner], func(prefix netip.Prefix) bool {
		return l.space.overlaps(prefix) > 1
	})
}

// Allocate gives owner one free prefix for each Want, or none at all. The wants must
// be of different families. An owner that already has prefixes gets the same ones,
// unless they are not written yet and another process has allocated them, or now may.
func (l *Ledger) Allocate(owner types.UID, wants []Want) ([]netip.Prefix, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held, known := l.byOwner[owner]
	if !known {
		return nil, ErrUnknownOwner
	}
	if len(held) > 0 && !l.invalidated(owner) {
		return slices.Clone(held), nil
	}
	found, sources := make([]netip.Prefix, len(wants)), make([]Source, len(wants))
	for i, want := range wants {
		var ok bool
		if found[i], sources[i], ok = l.choose(want); !ok {
			return nil, ErrFull
		}
	}
	l.hold(owner, found)
	l.unseen[owner] = sources
	return found, nil
}

func (l *Ledger) invalidated(owner types.UID) bool {
	for i, source := range l.unseen[owner] {
		if prefix := l.byOwner[owner][i]; l.space.overlaps(prefix) > 1 || !source.inPartition(prefix) {
			return true
		}
	}
	return false
}

func (s Source) inPartition(prefix netip.Prefix) bool {
	return s.Partition == nil || s.Partition.Contains(prefix.Addr())
}

func (l *Ledger) hold(owner types.UID, prefixes []netip.Prefix) {
	for _, prefix := range l.byOwner[owner] {
		l.space.add(prefix, -1)
	}
	for _, prefix := range prefixes {
		l.space.add(prefix, 1)
	}
	l.byOwner[owner] = slices.Clone(prefixes)
}

func (l *Ledger) choose(want Want) (netip.Prefix, Source, bool) {
	for _, source := range want {
		if source.Bits < source.Within.Bits() {
			continue
		}
		from, to := source.Within.Addr(), last(source.Within)
		single := source.Bits == from.BitLen()
		if single && source.Bits-source.Within.Bits() > 1 {
			from, to = from.Next(), to.Prev() // The network and broadcast addresses.
		}
		found, ok := netip.Prefix{}, false
		if latest, used := l.latest[source]; used && latest.Less(to) {
			found, ok = l.free(source, latest.Next(), to)
		}
		if !ok {
			found, ok = l.free(source, from, to)
		}
		if ok {
			if single {
				l.latest[source] = found.Addr()
			}
			return found, source, true
		}
	}
	return netip.Prefix{}, Source{}, false
}

// free returns the first prefix between from and to that is in source's partition, and free both here and in source.Outside.
func (l *Ledger) free(source Source, from, to netip.Addr) (netip.Prefix, bool) {
	for {
		here, ok := l.space.free(source.Bits, from, to)
		if ok && !source.inPartition(here) {
			if from = here.Addr().Next(); here.Addr() == to {
				return netip.Prefix{}, false
			}
			continue
		}
		if !ok || source.Outside == nil {
			return here, ok
		}
		source.Outside.mu.Lock()
		there, ok := source.Outside.space.free(source.Bits, here.Addr(), to)
		source.Outside.mu.Unlock()
		if !ok || there == here {
			return there, ok
		}
		from = there.Addr()
	}
}
