package ipam

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

var prefix = netip.MustParsePrefix

func ledgerOf(held ...string) *Ledger {
	ledger := NewLedger()
	for i, text := range held {
		ledger.Observe(types.UID(fmt.Sprint("held", i)), []netip.Prefix{prefix(text)})
	}
	return ledger
}

func allocate(ledger *Ledger, owner types.UID, wants ...Want) ([]netip.Prefix, error) {
	ledger.Observe(owner, nil)
	return ledger.Allocate(owner, wants)
}

func TestAllocateUntilFull(t *testing.T) {
	for _, test := range []struct {
		name string
		held []string
		from Want
		want string
	}{
		{"no network or broadcast address", nil, Want{AddressIn(prefix("10.0.0.0/30"))}, "10.0.0.1/32 10.0.0.2/32"},
		{"a /31 has neither", nil, Want{AddressIn(prefix("10.0.0.0/31"))}, "10.0.0.0/32 10.0.0.1/32"},
		{"the end of all addresses", nil, Want{AddressIn(prefix("255.255.255.255/32"))}, "255.255.255.255/32"},
		{"IPv6", []string{"fd00::1/128"}, Want{AddressIn(prefix("fd00::/126"))}, "fd00::2/128"},
		{"ranges around what is held", []string{"10.0.0.7/32", "10.0.2.0/23"}, Want{{Within: prefix("10.0.0.0/22"), Bits: 24}}, "10.0.1.0/24"},
		{"a pool inside a held range", []string{"10.0.0.0/8"}, Want{{Within: prefix("10.0.0.0/22"), Bits: 24}}, ""},
		{"a range wider than its pool", nil, Want{{Within: prefix("10.0.0.0/24"), Bits: 23}}, ""},
		{"sources in order", nil, Want{AddressIn(prefix("10.0.1.0/32")), AddressIn(prefix("10.0.0.0/32"))}, "10.0.1.0/32 10.0.0.0/32"},
		{
			"outside another ledger", []string{"10.0.0.4/32"},
			Want{{Within: prefix("10.0.0.0/28"), Bits: 32, Outside: ledgerOf("10.0.0.0/30", "10.0.0.5/32", "10.0.0.8/29")}},
			"10.0.0.6/32 10.0.0.7/32",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			ledger := ledgerOf(test.held...)
			var got []string
			for i := range 10 {
				if found, err := allocate(ledger, types.UID(fmt.Sprint(i)), test.from); err == nil {
					got = append(got, found[0].String())
				} else if !errors.Is(err, ErrFull) {
					t.Fatal(err)
				}
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %v, want %s", got, test.want)
			}
		})
	}
}

func TestOwnerLifecycle(t *testing.T) {
	ledger, want := NewLedger(), Want{AddressIn(prefix("10.0.0.0/30"))}
	expect := func(step string, owner types.UID, address string) {
		t.Helper()
		if got, err := allocate(ledger, owner, want); err != nil || got[0].Addr().String() != address {
			t.Fatalf("%s: got %v, %v; want %s", step, got, err, address)
		}
	}
	expect("first", "a", "10.0.0.1")
	expect("again, after an event from before the write", "a", "10.0.0.1")
	ledger.Release("a")
	if _, err := ledger.Allocate("a", []Want{want}); !errors.Is(err, ErrUnknownOwner) {
		t.Fatalf("after release: %v", err)
	}
	expect("a freed address rests", "b", "10.0.0.2")
	if _, err := allocate(ledger, "dual", want, Want{{Within: prefix("fd00::/64"), Bits: 48}}); !errors.Is(err, ErrFull) {
		t.Fatalf("with one family full: %v", err)
	}
	expect("and is used when no other is left", "c", "10.0.0.1")
}

// The model is a plain list, searched in full.
func TestLedgerAgreesWithAList(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		pool := prefix([]string{"10.0.0.0/24", "fd00::/120"}[seed%2])
		blockAt := func(offset, bits int) netip.Prefix {
			bytes := pool.Addr().AsSlice()
			bytes[len(bytes)-1] = byte(offset)
			addr, _ := netip.AddrFromSlice(bytes)
			return netip.PrefixFrom(addr, bits).Masked()
		}
		ledger, model := NewLedger(), make([]netip.Prefix, 24)
		for range 400 {
			i, bits := random.IntN(len(model)), pool.Bits()+2+random.IntN(6)
			owner := types.UID(fmt.Sprint(i))
			if random.IntN(3) == 0 {
				model[i] = blockAt(random.IntN(256), bits)
				ledger.Observe(owner, model[i:i+1])
			} else {
				ledger.Release(owner)
				model[i] = netip.Prefix{}
				for offset := 0; offset < 256 && !model[i].IsValid(); offset++ {
					if block := blockAt(offset, bits); !slices.ContainsFunc(model, block.Overlaps) {
						model[i] = block
					}
				}
				got, err := allocate(ledger, owner, Want{{Within: pool, Bits: bits}})
				if (err == nil) != model[i].IsValid() || err == nil && got[0] != model[i] {
					t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, model[i])
				}
			}
			shares := slices.ContainsFunc(slices.Concat(model[:i], model[i+1:]), model[i].Overlaps)
			if ledger.Shares(owner) != shares {
				t.Fatalf("seed %d: Shares(%s) is not %t among %v", seed, model[i], shares, model)
			}
		}
		for i := range model {
			ledger.Release(types.UID(fmt.Sprint(i)))
		}
		if ledger.space != (space{}) {
			t.Fatalf("seed %d: an empty ledger holds on to blocks", seed)
		}
	}
}

func TestConcurrentOwnersGetDistinctAddresses(t *testing.T) {
	ledger, got := NewLedger(), make([]string, 254)
	var owners sync.WaitGroup
	for i := range got {
		owners.Go(func() {
			found, err := allocate(ledger, types.UID(fmt.Sprint(i)), Want{AddressIn(prefix("10.0.0.0/24"))})
			if err != nil {
				t.Error(err)
			}
			got[i] = fmt.Sprint(found)
		})
	}
	owners.Wait()
	slices.Sort(got)
	if distinct := len(slices.Compact(got)); distinct != 254 {
		t.Errorf("254 owners got %d distinct addresses", distinct)
	}
}

func BenchmarkAllocateAddress(b *testing.B) {
	ledger, want := NewLedger(), Want{AddressIn(prefix("10.0.0.0/9"))}
	for i := 0; b.Loop(); i++ {
		owner := types.UID(fmt.Sprint(i % 100_000))
		ledger.Release(owner)
		if _, err := allocate(ledger, owner, want); err != nil {
			b.Fatal(err)
		}
	}
}
