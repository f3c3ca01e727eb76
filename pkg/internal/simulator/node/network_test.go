package node

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
)

func allocatorOf(nodeCIDRs, podCIDRs string) *allocator {
	parse := func(list string) (pool []netip.Prefix) {
		for text := range strings.FieldsSeq(list) {
			pool = append(pool, netip.MustParsePrefix(text))
		}
		return pool
	}
	return newAllocator(Settings{NodeCIDRs: parse(nodeCIDRs), PodCIDRs: parse(podCIDRs)})
}

func TestAllocate(t *testing.T) {
	for _, test := range []struct {
		name, pool, node, want string
	}{
		{"bare", "10.0.0.0/9", `{}`, "[100.64.0.1] [10.0.0.0/24]"},
		{"few pods", "10.0.0.0/9", `status: {allocatable: {pods: 10}}`, "[100.64.0.1] [10.0.0.0/27]"},
		{"no pods", "10.0.0.0/9", `status: {capacity: {pods: 0}}`, "[100.64.0.1] [10.0.0.0/29]"},
		{"a full /24", "10.0.0.0/9", `status: {capacity: {pods: 254}}`, "[100.64.0.1] [10.0.0.0/24]"},
		{"one more", "10.0.0.0/9", `status: {capacity: {pods: 255}}`, "[100.64.0.1] [10.0.0.0/23]"},
		{"the largest", "10.0.0.0/9", `status: {capacity: {pods: 65534}}`, "[100.64.0.1] [10.0.0.0/16]"},
		{"overflowing", "10.0.0.0/9", `status: {capacity: {pods: 1M}}`, "[100.64.0.1] [10.0.0.0/24]"},
		{"dual stack", "10.0.0.0/9 fd00::/48", `{}`, "[100.64.0.1] [10.0.0.0/24 fd00::/120]"},
		{"no space for a larger range", "10.0.0.0/25", `{}`, "[100.64.0.1] [10.0.0.0/25]"},
		{"pool too small", "10.0.0.0/26", `{}`, "[100.64.0.1] [] no range for 110 pods is free in [10.0.0.0/26]: delete a node, lower the pod capacity or use a larger pool"},
		{"set by the user", "10.0.0.0/9", `{spec: {podCIDR: 192.0.2.0/24}, status: {addresses: [{type: InternalIP, address: text}]}}`, "[] []"},
	} {
		t.Run(test.name, func(t *testing.T) {
			allocator, node := allocatorOf("100.64.0.0/10", test.pool), parse(t, test.node)
			allocator.observe(node)
			network, ranges, err := allocator.allocate(node)
			if got := strings.TrimSpace(fmt.Sprintln(network.Addresses, ranges, network.Problem)); err != nil || got != test.want {
				t.Errorf("got %s, %v; want %s", got, err, test.want)
			}
		})
	}
}

func TestPodsOverflowOnlyFromSharedOrSmallRanges(t *testing.T) {
	for _, test := range []struct {
		name, capacity, otherRange, want string
	}{
		{"alone", "110", "10.0.0.8/30", "10.0.0.1 10.0.0.2"},
		{"a clone", "110", "10.0.0.0/30", "10.0.0.1 10.0.0.2 10.0.0.9 10.0.0.10 10.0.0.11 10.0.0.12 10.0.0.13 10.0.0.14 10.0.0.4 10.0.0.5 10.0.0.6 10.0.0.7 10.0.0.8"},
		{"overflowing, around another's range", "1M", "10.0.0.8/29", "10.0.0.1 10.0.0.2 10.0.0.4 10.0.0.5 10.0.0.6 10.0.0.7"},
	} {
		t.Run(test.name, func(t *testing.T) {
			allocator := allocatorOf("100.64.0.0/10", "fd00::/48 10.0.0.0/28")
			node := parse(t, `{spec: {podCIDRs: [10.0.0.1/30]}, status: {capacity: {pods: `+test.capacity+`}}}`)
			allocator.observe(node)
			allocator.observe(parse(t, `{metadata: {uid: other}, spec: {podCIDRs: [`+test.otherRange+`]}}`))
			pods := ipam.NewLedger()
			var got []string
			for i := range 20 {
				uid := types.UID(fmt.Sprint(i))
				pods.Observe(uid, nil)
				if found, err := pods.Allocate(uid, allocator.podAddressWants(infoOf(node))); err == nil {
					got = append(got, found[0].Addr().String())
				}
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %v, want %s", got, test.want)
			}
		})
	}
}

func TestNodesNeverOverlapAcrossDeletionsAndRestarts(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		var nodes []*corev1.Node
		var allocator *allocator
		for step := range 200 {
			if step == 0 || random.IntN(20) == 0 {
				allocator = allocatorOf("100.64.0.0/25", "10.0.0.0/14")
				for _, node := range nodes {
					allocator.observe(node)
				}
			}
			if len(nodes) > 0 && random.IntN(3) == 0 {
				i := random.IntN(len(nodes))
				allocator.release(nodes[i])
				nodes = slices.Delete(nodes, i, i+1)
				continue
			}
			pods := random.IntN(1000)
			node := parse(t, fmt.Sprintf(`{metadata: {uid: u%d}, status: {capacity: {pods: %d}}}`, step, pods))
			allocator.observe(node)
			network, ranges, err := allocator.allocate(node)
			if err != nil || network.Problem != "" {
				t.Fatalf("seed %d: %v %s", seed, err, network.Problem)
			}
			ranged := newDraft(node, record{})
			ranged.setPodRanges(ranges, false)
			node = afterWrite(&ranged.Node, settings, network, start)
			info := infoOf(node)
			if !info.Ready || 1<<(32-info.PodRanges[0].Bits())-2 < pods {
				t.Fatalf("seed %d: %+v for %d pods", seed, info, pods)
			}
			for _, node := range nodes {
				if other := infoOf(node); other.Addresses[0] == info.Addresses[0] || other.PodRanges[0].Overlaps(info.PodRanges[0]) {
					t.Fatalf("seed %d: %+v meets %+v", seed, info, other)
				}
			}
			nodes = append(nodes, node)
		}
	}
}
