//go:build e2e

package e2e

import (
	"fmt"
	"net/netip"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestShards(t *testing.T) {
	t.Parallel()
	const fleetNodes, clones, nodes, pods = 994, 6, 1000, 300
	s := newShardedCluster(t)
	flags := []string{"--node-lease-duration-seconds=40"}
	leader := s.startReplica(flags...)
	s.check(s.applyFleet("f", fmt.Sprint("replicas: ", fleetNodes)))
	s.await("the first replica to lead", func() bool { return s.leader() == leader })
	paused, survivor := s.startReplica(flags...), s.startReplica(flags...)
	// These share one range, so their pods draw from the pool.
	for i := range clones {
		s.addNode(fmt.Sprint("clone-", i), corev1.Node{Spec: corev1.NodeSpec{PodCIDR: "192.0.2.0/24"}})
	}
	s.awaitFleet("f", "NodesReady")
	s.awaitShares(nodes, leader, paused, survivor)

	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range pods {
		if i == pods/2 {
			s.check(leader.process.Kill())
			s.check(paused.process.Signal(syscall.SIGSTOP))
		}
		node := fmt.Sprint("f-", i%100)
		if i%3 == 0 {
			node = fmt.Sprint("clone-", i/3%clones)
		}
		creating.Go(func() error {
			_, err := s.pods().Create(s.Context(), &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("p-", i)},
				Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "example.test/app"}}},
			}, metav1.CreateOptions{})
			return err
		})
	}
	s.check(creating.Wait())
	// Only a leader makes these nodes, and gives them addresses.
	s.check(s.applyFleet("late", "replicas: 5"))
	s.awaitShares(nodes+5, survivor)
	s.check(paused.process.Signal(syscall.SIGCONT))
	s.awaitShares(nodes+5, paused, survivor)
	s.await("all pods to be Ready", func() bool {
		list, err := s.pods().List(s.Context(), metav1.ListOptions{})
		s.check(err)
		return !slices.ContainsFunc(list.Items, func(pod corev1.Pod) bool { return !podReady(&pod) })
	})
	s.awaitFleet("late", "NodesReady")

	// The rule's status counts the nodes of both replicas.
	s.check(s.apply("{apiVersion: kwokctl.dev/v1alpha1, kind: NodeRule, metadata: {name: r}, spec: {selector: {matchLabels: {kwokctl.dev/fleet: late}}, labels: {a: b}}}"))
	s.do("kubectl wait noderule/r --for=jsonpath={.status.matchedNodes}=5 --for=condition=Ready --timeout=80s")

	s.stopReplica(survivor)
	s.awaitShares(nodes+5, paused)
	s.checkHistory()
	s.checkAddressesAreUnique()
	s.checkNodeNetworksAreUnique()
}

func (s shardedCluster) checkNodeNetworksAreUnique() {
	list, err := s.client.CoreV1().Nodes().List(s.Context(), metav1.ListOptions{LabelSelector: "kwokctl.dev/fleet"})
	s.check(err)
	holders := map[netip.Prefix]string{}
	for _, node := range list.Items {
		for _, text := range []string{node.Status.Addresses[0].Address + "/32", node.Annotations["kwokctl.dev/pod-ranges"]} {
			prefix, err := netip.ParsePrefix(text)
			if s.check(err); holders[prefix] != "" {
				s.Errorf("nodes %s and %s both have %s", holders[prefix], node.Name, prefix)
			}
			holders[prefix] = node.Name
		}
	}
}

// As in kwok's examples, all pods draw from one small range, and nodes publish the program's own endpoint.
func TestShardsPublishALiveReplica(t *testing.T) {
	t.Parallel()
	const nodes = 40
	s := newShardedCluster(t)
	start := func(port int) *replica {
		return s.startReplica("--node-lease-duration-seconds=40", "--cidr=10.0.0.1/24", "--node-ip=127.0.0.1", "--server-address=127.0.0.1:0", fmt.Sprint("--node-port=", port))
	}
	ports := map[*replica]int32{start(1): 1, start(2): 2}
	s.check(s.applyFleet("f", fmt.Sprint("replicas: ", nodes, ", labels: {a: b}")))
	s.check(s.apply("{apiVersion: kwokctl.dev/v1alpha1, kind: NodeRule, metadata: {name: r}, spec: {labels: {c: d}}}"))
	s.do("kubectl wait noderule/r --for=jsonpath={.status.matchedNodes}=40 --for=condition=Ready --timeout=80s")
	awaitPorts := func(replicas int) {
		s.await("each node to publish its replica", func() bool {
			list, err := s.client.CoreV1().Nodes().List(s.Context(), metav1.ListOptions{})
			s.check(err)
			owners, seen := s.owners(), map[int32]bool{}
			for _, node := range list.Items {
				port := node.Status.DaemonEndpoints.KubeletEndpoint.Port
				if seen[port] = true; port == 0 || port != ports[owners[node.Name]] {
					return false
				}
			}
			return len(seen) == replicas
		})
	}
	awaitPorts(2)
	for i := range 2 * nodes {
		s.addPod(fmt.Sprint("p-", i), fmt.Sprint("f-", i%nodes), nil)
	}
	for i := range 2 * nodes {
		s.awaitPod(fmt.Sprint("p-", i), "be Ready", podReady)
	}
	s.checkAddressesAreUnique()

	// An API server recreates a deleted Lease on an update, unless that names its UID.
	s.do("kubectl delete leases --namespace kube-system --selector kwokctl.dev/shard-group --wait=false")
	s.await("both replicas to rejoin", func() bool { return len(s.members()) == 2 && s.leader() != nil })
	awaitPorts(2)
	s.stopReplica(s.owners()["f-0"])
	awaitPorts(1)
}
