package node

import (
	"fmt"
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// inExternalCluster returns a node after all the writes of a simulator at this address and port.
func inExternalCluster(t *testing.T, node *corev1.Node, ip string, port int32, pool string) *corev1.Node {
	t.Helper()
	external := settings
	external.ExternalCluster, external.KubeletPort = true, port
	external.Endpoint.IP, external.PodCIDRs = netip.MustParseAddr(ip), []netip.Prefix{netip.MustParsePrefix(pool)}
	addresses := newAllocator(external)
	for range 5 {
		addresses.observe(node)
		next, err := planner{settings: external, allocate: addresses.allocate}.next(node, rule.Set{}, start)
		if err != nil {
			t.Fatal(err)
		}
		if next.part == partNone {
			return node
		}
		node = next.node
	}
	t.Fatal("the writes do not end")
	return nil
}

func TestAnotherSimulatorsEndpointIsDetected(t *testing.T) {
	const pool = "10.0.0.0/9"
	external := settings
	external.ExternalCluster, external.KubeletPort, external.Endpoint.IP = true, 1, netip.MustParseAddr("192.0.2.1")
	own := inExternalCluster(t, parse(t, "{}"), "192.0.2.1", 1, pool)
	elsewhere, edited := inExternalCluster(t, own, "192.0.2.2", 1, pool), own.DeepCopy()
	edited.Status.Addresses = nil
	for name, test := range map[string]struct {
		before, after *corev1.Node
		want          bool
	}{
		"another address":  {own, elsewhere, true},
		"another port":     {own, inExternalCluster(t, own, "192.0.2.1", 2, pool), true},
		"its own takeover": {elsewhere, own, false},
		"a user's edit":    {own, edited, false},
		"a new node":       {nil, elsewhere, false},
		"a deleted node":   {own, nil, false},
	} {
		if got := external.endpointOverwritten(test.before, test.after); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestEndpointFollowsTheSimulator(t *testing.T) {
	for name, test := range map[string]struct{ node, pool, want string }{
		"a bare node follows":    {"{}", "10.0.0.0/9", "[{InternalIP 192.0.2.2}] 2 [] [10.0.0.0/24]"},
		"a small pool is shared": {"{}", "10.0.0.0/20", "[{InternalIP 192.0.2.2}] 2 [] [10.0.0.0/20]"},
		"the user's values stay": {
			"{spec: {podCIDR: 10.9.0.0/24, podCIDRs: [10.9.0.0/24]}, status: {addresses: [{type: InternalIP, address: 192.0.2.9}], daemonEndpoints: {kubeletEndpoint: {Port: 9}}}}",
			"10.0.0.0/9", "[{InternalIP 192.0.2.9}] 9 [10.9.0.0/24] [10.9.0.0/24]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			node := inExternalCluster(t, inExternalCluster(t, parse(t, test.node), "192.0.2.1", 1, test.pool), "192.0.2.2", 2, test.pool)
			got := fmt.Sprintf("%v %d %v %v", node.Status.Addresses, node.Status.DaemonEndpoints.KubeletEndpoint.Port, node.Spec.PodCIDRs, podRanges(node))
			if got != test.want || !infoOf(node).Ready {
				t.Errorf("got %s, ready %v; want %s", got, infoOf(node).Ready, test.want)
			}
		})
	}
}
