package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
)

func TestForwardPolicy(t *testing.T) {
	policy := planned(t, "--forward-allow 192.0.2.7,Host.test --forward-allow 0.0.0.0/1,198.19.0.7", "").Forward
	if got, want := fmt.Sprint(policy.Ranges, policy.Names, policy.Closed), "[192.0.2.7/32 0.0.0.0/1 198.19.0.7/32] [host.test] [2379 2380 10247]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if slices.ContainsFunc(policy.Synthetic, netip.MustParsePrefix("198.19.0.7/32").Overlaps) {
		t.Error("the load balancers' pool does not exclude an allowed address")
	}
	for owner, address := range map[string]string{
		"pod": "10.0.0.9", "Service": "10.128.0.9", "node": "100.64.0.9", "load balancer": "198.18.0.9",
		"API server": "198.51.100.1", "metrics API": "198.51.100.2",
	} {
		if !slices.ContainsFunc(policy.Synthetic, func(prefix netip.Prefix) bool { return prefix.Contains(netip.MustParseAddr(address)) }) {
			t.Errorf("the address of a %s passes for a real one", owner)
		}
	}
}
