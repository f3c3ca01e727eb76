package node

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

func TestNodeWaitsForTheControllerManagersRange(t *testing.T) {
	allocator, node := allocatorOf("100.64.0.0/10", "10.44.0.0/16"), parse(t, "{}")
	allocator.externalRanges, node.CreationTimestamp = true, metav1.NewTime(start)
	allocator.observe(node)
	planner, end := planner{settings: settings, allocate: allocator.allocate}, start.Add(externalRangeTimeout)
	if next, err := planner.next(node, rule.Set{}, start); err != nil || next.part != partNone || !next.wake.Equal(end) {
		t.Errorf("a new node gets write %d and wakes at %s: %v", next.part, next.wake, err)
	}
	next, err := planner.next(node, rule.Set{}, end)
	if err != nil {
		t.Fatal(err)
	}
	if ready := findCondition(&next.node.Status, corev1.NodeReady); next.node.Spec.PodCIDR != "" || ready == nil || !strings.Contains(ready.Message, "cluster-cidr") {
		t.Errorf("after the timeout it has the range %q and the condition %v", next.node.Spec.PodCIDR, ready)
	}
}

func TestPodsAndNodesShareNoAddress(t *testing.T) {
	allocator := allocatorOf("100.64.0.0/10", "10.0.0.0/9")
	userSet := parse(t, "{metadata: {uid: other}, spec: {podCIDRs: [100.64.0.0/24]}, status: {addresses: [{type: InternalIP, address: 100.64.0.1}]}}")
	bare, pods := parse(t, "{}"), ipam.NewLedger()
	allocator.observe(userSet)
	allocator.observe(bare)
	pods.Observe("pod", nil)
	network, _, nodeErr := allocator.allocate(bare)
	pod, podErr := pods.Allocate("pod", allocator.podAddressWants(infoOf(userSet)))
	if got, want := fmt.Sprint(network.Addresses, pod, nodeErr, podErr), "[100.64.1.0] [100.64.0.2/32] <nil> <nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
