package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
)

func TestForwardPolicy(t *testing.T) {
	policy := planned(t, "--forward-allow 192.0.2.7,Host.test --forward-allow 10.0.0.0/8", "").Forward
	if got, want := fmt.Sprint(policy.Ranges, policy.Names, policy.Closed), "[192.0.2.7/32 10.0.0.0/8] [host.test] [2379 2380 10247]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for owner, address := range map[string]string{
		"pod": "10.0.0.9", "Service": "10.128.0.9", "node": "100.64.0.9", "load balancer": "198.18.0.9",
		"API server": advertisedIPv4, "metrics API": "198.51.100.2",
	} {
		if !slices.ContainsFunc(policy.MadeUp, func(prefix netip.Prefix) bool { return prefix.Contains(netip.MustParseAddr(address)) }) {
			t.Errorf("the address of a %s passes for a real one", owner)
		}
	}
}
