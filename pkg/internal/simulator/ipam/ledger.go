// Package ipam hands out addresses and ranges. It stores nothing: the objects
// in the API are the record, and a Ledger is filled from them at every start.
package ipam

import (
	"errors"
	"net/netip"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

var (
	// ErrFull says that no source has room.
	ErrFull = errors.New("no room left")
	// ErrUnknownOwner says that the owner has not been observed yet, or has been released.
	ErrUnknownOwner = errors.New("unknown owner")
)

// Source is a place to allocate from.
type Source struct {
	// Within is a masked prefix.
	Within netip.Prefix
	// Bits is the length of the wanted prefix.
	Bits int
	// Outside, if set, is another Ledger whose holdings are avoided too.
	Outside *Ledger
}

// AddressIn returns the Source of single addresses in a prefix.
func AddressIn(within netip.Prefix) Source {
	return Source{Within: within, Bits: within.Addr().BitLen()}
}

// Want asks for one prefix from the first of its sources that has room.
type Want []Source

// Ledger records which objects hold which prefixes; an address is a prefix of
// full length. Observe and Release belong in an informer's event handler and
// Allocate in a worker: as only a known owner is served, a worker that races
// with a deletion leaks nothing. A Ledger is safe for concurrent use.
type Ledger struct {
	mu       sync.Mutex
	space    space
	holdings map[types.UID][]netip.Prefix
	// latest is the address last given from each source. Going on from there,
	// as CNI plugins do, keeps a freed address unused for as long as possible.
	latest map[Source]netip.Addr
}

// NewLedger returns an empty Ledger.
func NewLedger() *Ledger {
	return &Ledger{holdings: map[types.UID][]netip.Prefix{}, latest: map[Source]netip.Addr{}}
}

// Observe records the masked prefixes that an object shows, even if others hold
// them too. If it shows none it keeps what it has, as the write of an
// allocation may still be on its way.
func (l *Ledger) Observe(owner types.UID, prefixes []netip.Prefix) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held, known := l.holdings[owner]
	if !known || len(prefixes) > 0 && !slices.Equal(held, prefixes) {
		l.hold(owner, prefixes)
	}
}

// Release frees what owner holds and forgets it.
func (l *Ledger) Release(owner types.UID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hold(owner, nil)
	delete(l.holdings, owner)
}

// Shares reports whether a prefix of owner overlaps that of another.
func (l *Ledger) Shares(owner types.UID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.holdings[owner], func(prefix netip.Prefix) bool {
		return l.space.overlaps(prefix) > 1
	})
}

// Allocate gives owner one free prefix for each Want, or none at all. The wants
// must be of different families. An owner that holds something gets that again.
func (l *Ledger) Allocate(owner types.UID, wants []Want) ([]netip.Prefix, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held, known := l.holdings[owner]
	if !known {
		return nil, ErrUnknownOwner
	}
	if len(held) > 0 {
		return slices.Clone(held), nil
	}
	found := make([]netip.Prefix, len(wants))
	for i, want := range wants {
		var ok bool
		if found[i], ok = l.choose(want); !ok {
			return nil, ErrFull
		}
	}
	l.hold(owner, found)
	return found, nil
}

func (l *Ledger) hold(owner types.UID, prefixes []netip.Prefix) {
	for _, prefix := range l.holdings[owner] {
		l.space.add(prefix, -1)
	}
	for _, prefix := range prefixes {
		l.space.add(prefix, 1)
	}
	l.holdings[owner] = slices.Clone(prefixes)
}

func (l *Ledger) choose(want Want) (netip.Prefix, bool) {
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
			return found, true
		}
	}
	return netip.Prefix{}, false
}

// free returns the first prefix between from and to that is free both here and in source.Outside.
func (l *Ledger) free(source Source, from, to netip.Addr) (netip.Prefix, bool) {
	for {
		here, ok := l.space.free(source.Bits, from, to)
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
