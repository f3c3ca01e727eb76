package ipam

import (
	"fmt"
	"net/netip"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

// parity gives the even or the odd addresses.
type parity struct{ rest byte }

func (p *parity) Contains(addr netip.Addr) bool { return addr.As16()[15]%2 == p.rest }

func TestOnlyThePartitionIsAllocated(t *testing.T) {
	for rest, want := range []string{"[10.0.0.2/32 10.0.0.6/32]", "[10.0.0.1/32 10.0.0.3/32 10.0.0.5/32]"} {
		ledger := ledgerOf("10.0.0.4/32")
		var got []netip.Prefix
		for i := range 8 {
			found, _ := allocate(ledger, types.UID(fmt.Sprint(i)), Want{{Within: prefix("10.0.0.0/29"), Bits: 32, Partition: &parity{byte(rest)}}})
			got = append(got, found...)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestAnUnwrittenAddressIsNotKeptFromOtherProcesses(t *testing.T) {
	first := []netip.Prefix{prefix("10.0.0.1/32")}
	for _, test := range []struct {
		name   string
		change func(*Ledger, *parity)
		want   string
	}{
		{"nothing happened", func(*Ledger, *parity) {}, "[10.0.0.1/32]"},
		{"another gave it", func(l *Ledger, _ *parity) { l.Observe("other", first) }, "[10.0.0.3/32]"},
		{"another may give it", func(_ *Ledger, p *parity) { p.rest = 0 }, "[10.0.0.2/32]"},
		{"it was written", func(l *Ledger, p *parity) { l.Observe("pod", first); p.rest = 0 }, "[10.0.0.1/32]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			ledger, partition := NewLedger(), &parity{1}
			want := Want{{Within: prefix("10.0.0.0/24"), Bits: 32, Partition: partition}}
			if _, err := allocate(ledger, "pod", want); err != nil {
				t.Fatal(err)
			}
			test.change(ledger, partition)
			if got, err := allocate(ledger, "pod", want); fmt.Sprint(got) != test.want {
				t.Errorf("got %v, %v; want %s", got, err, test.want)
			}
		})
	}
}
