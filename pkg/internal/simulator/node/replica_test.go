package node

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

func TestReplicasPartitionSharedRanges(t *testing.T) {
	for _, test := range []struct {
		name, own, other, capacity string
		sharesPool                 bool
		want                       string
	}{
		{"a range of its own", "10.0.0.0/24", "10.0.1.0/24", "110", false, "10.0.0.0/24"},
		{"overflowing", "10.0.0.0/24", "10.0.1.0/24", "1M", false, "10.0.0.0/24 split:10.0.224.0/19"},
		{"a clone", "10.0.0.0/24", "10.0.0.0/24", "110", false, "split:10.0.224.0/19"},
		{"a clone of another family", "fd00::/120", "fd00::/120", "110", false, "split:fd00::/120"},
		{"the first node of a shared pool", "10.0.0.0/16", "192.0.2.0/24", "110", true, "split:10.0.0.0/16"},
		{"beside a shared pool", "192.0.2.0/24", "10.0.0.0/16", "1M", true, "192.0.2.0/24 split:10.0.0.0/16"},
	} {
		t.Run(test.name, func(t *testing.T) {
			allocator := allocatorOf("100.64.0.0/10", "10.0.0.0/16")
			allocator.share, allocator.sharesPool = shard.NewShare(), test.sharesPool
			node := parse(t, fmt.Sprintf(`{spec: {podCIDRs: [%q]}, status: {capacity: {pods: %s}}}`, test.own, test.capacity))
			allocator.observe(node)
			allocator.observe(parse(t, fmt.Sprintf(`{metadata: {uid: other}, spec: {podCIDRs: [%q]}}`, test.other)))
			var got []string
			for _, source := range allocator.podAddressWants(infoOf(node))[0] {
				got = append(got, map[bool]string{true: "split:"}[source.Partition != nil]+source.Within.String())
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %v, want %s", got, test.want)
			}
		})
	}
}

func TestTheLeaderAllocatesNoRangeFromTheOverflow(t *testing.T) {
	allocator := allocatorOf("100.64.0.0/10", "10.0.0.0/21")
	allocator.share = shard.NewShare()
	var got []string
	for i := range 10 {
		node := parse(t, `{}`)
		node.UID = types.UID(fmt.Sprint(i))
		allocator.observe(node)
		if _, ranges, err := allocator.allocate(node); err == nil && len(ranges) > 0 {
			got = append(got, ranges[0].String())
		}
	}
	if len(got) != 7 || got[6] != "10.0.6.0/24" {
		t.Errorf("got %v, want the first seven of the eight ranges", got)
	}
}
