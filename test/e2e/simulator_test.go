//go:build e2e

package e2e

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestSimulatorNodes(t *testing.T) {
	t.Parallel()
	s := newSimulation(t, 4*time.Second, 2*time.Second)

	s.subtest("bare nodes get addresses and ranges of their own", func(s simulation) {
		addresses, ranges := map[string]bool{}, map[string]bool{}
		for i := range 5 {
			node := s.addNode(fmt.Sprint("bare-", i), corev1.Node{})
			addresses[node.Status.Addresses[0].Address], ranges[node.Spec.PodCIDR] = true, true
			s.equal("pod capacity", node.Status.Allocatable.Pods().String(), "110")
			s.equal("hostname label", node.Labels[corev1.LabelHostname], node.Name)
			s.equal("range length", netip.MustParsePrefix(node.Spec.PodCIDR).Bits(), 24)
		}
		s.equal("distinct addresses and ranges", []int{len(addresses), len(ranges)}, []int{5, 5})
		s.await("bare-0 to lose its not-ready taint", func() bool { return len(s.node("bare-0").Spec.Taints) == 0 })
	})

	s.subtest("fields that the user set are kept", func(s simulation) {
		addresses := []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "mine"}, {Type: corev1.NodeInternalIP, Address: "192.0.2.1"}}
		node := s.addNode("authored", corev1.Node{
			Spec: corev1.NodeSpec{PodCIDR: "198.51.100.0/24"},
			Status: corev1.NodeStatus{
				Addresses: addresses,
				Capacity:  corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3")},
				NodeInfo:  corev1.NodeSystemInfo{KubeletVersion: "fake"},
			},
		})
		s.equal("addresses", node.Status.Addresses, addresses)
		s.equal("range, cpu and version",
			[]string{node.Spec.PodCIDR, node.Status.Capacity.Cpu().String(), node.Status.NodeInfo.KubeletVersion},
			[]string{"198.51.100.0/24", "3", "fake"})
	})

	s.subtest("a lease is owned, renewed and recreated", func(s simulation) {
		node := s.addNode("leased", corev1.Node{})
		first := s.awaitLease("leased", "exist", func(*coordinationv1.Lease) bool { return true })
		s.equal("owner", first.OwnerReferences[0].UID, node.UID)
		s.equal("duration", *first.Spec.LeaseDurationSeconds, int32(4))
		s.awaitLease("leased", "be renewed", func(lease *coordinationv1.Lease) bool { return first.Spec.RenewTime.Before(lease.Spec.RenewTime) })

		s.check(s.client.CoreV1().Nodes().Delete(s.Context(), "leased", metav1.DeleteOptions{}))
		again := s.addNode("leased", corev1.Node{})
		s.awaitLease("leased", "belong to the new node", func(lease *coordinationv1.Lease) bool { return lease.OwnerReferences[0].UID == again.UID })
	})

	s.subtest("a heartbeat changes nothing else", func(s simulation) {
		before := s.addNode("beating", corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: "KernelDeadlock", Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Unix(1e9, 0)},
		}}})
		var after *corev1.Node
		s.await("a heartbeat", func() bool {
			after = s.node("beating")
			return nodeReady(before).LastHeartbeatTime.Before(&nodeReady(after).LastHeartbeatTime)
		})
		for i := 1; i < len(before.Status.Conditions); i++ {
			before.Status.Conditions[i].LastHeartbeatTime = nodeReady(after).LastHeartbeatTime
		}
		s.equal("status", after.Status, before.Status)
	})
}

func TestSimulatorPods(t *testing.T) {
	t.Parallel()
	// With periods this long, only an event or a start can explain a prompt write.
	s := newSimulation(t, 24*time.Hour, 24*time.Hour)
	host := s.addNode("host", corev1.Node{})

	s.subtest("bound pods run with addresses from their node", func(s simulation) {
		created := s.addPod("plain", "host", nil)
		pod := s.awaitPod("plain", "be Ready", podReady)
		s.equal("address in range", netip.MustParsePrefix(host.Spec.PodCIDR).Contains(netip.MustParseAddr(pod.Status.PodIP)), true)
		s.equal("host address", pod.Status.HostIP, host.Status.Addresses[0].Address)
		s.equal("writes to start it", s.nextPodEvent(created).ResourceVersion, pod.ResourceVersion)

		s.addPod("host-network", "host", func(pod *corev1.Pod) { pod.Spec.HostNetwork = true })
		s.equal("host-network address", s.awaitPod("host-network", "be Ready", podReady).Status.PodIP, pod.Status.HostIP)
	})

	s.subtest("a pod may come before its node", func(s simulation) {
		s.addPod("early", "late", nil)
		s.addNode("late", corev1.Node{})
		s.awaitPod("early", "be Ready", podReady)
	})

	s.subtest("a Job completes", func(s simulation) {
		jobs := s.client.BatchV1().Jobs(metav1.NamespaceDefault)
		_, err := jobs.Create(s.Context(), &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Name: "job"},
			Spec: batchv1.JobSpec{Completions: new(int32(2)), Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				NodeName:       "host",
				RestartPolicy:  corev1.RestartPolicyNever,
				InitContainers: []corev1.Container{{Name: "sidecar", Image: "example.test/sidecar", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}},
				Containers:     []corev1.Container{{Name: "work", Image: "example.test/work"}},
			}}},
		}, metav1.CreateOptions{})
		s.check(err)
		s.await("the Job to complete", func() bool {
			job, err := jobs.Get(s.Context(), "job", metav1.GetOptions{})
			s.check(err)
			return job.Status.CompletionTime != nil
		})
		list, err := s.pods().List(s.Context(), metav1.ListOptions{LabelSelector: "job-name=job"})
		s.check(err)
		s.equal("pods", len(list.Items), 2)
		for _, pod := range list.Items {
			s.equal("ready, and exit code", []any{podReady(&pod), pod.Status.ContainerStatuses[0].State.Terminated.ExitCode}, []any{false, int32(0)})
		}
	})

	s.subtest("a deleted pod stays until its finalizers are removed", func(s simulation) {
		s.addPod("held", "host", func(pod *corev1.Pod) { pod.Finalizers = []string{"example.test/hold"} })
		s.awaitPod("held", "be Ready", podReady)
		s.check(s.pods().Delete(s.Context(), "held", metav1.DeleteOptions{}))
		pod := s.awaitPod("held", "end its grace period", func(pod *corev1.Pod) bool { return *pod.DeletionGracePeriodSeconds == 0 })
		s.equal("phase", pod.Status.Phase, corev1.PodFailed)
		_, err := s.pods().Patch(s.Context(), "held", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		s.check(err)
		s.awaitPodGone("held")
	})

	s.subtest("pods wait when their node's own range is used up", func(s simulation) {
		s.addNode("tiny", corev1.Node{Spec: corev1.NodeSpec{PodCIDR: "198.51.100.0/30"}})
		first := s.runPods("tiny", 2)[0]
		s.addPod("waiting", "tiny", nil)
		pod := s.awaitPod("waiting", "be accepted", func(pod *corev1.Pod) bool { return pod.Status.StartTime != nil })
		s.equal("phase", pod.Status.Phase, corev1.PodPending)
		s.check(s.pods().Delete(s.Context(), first.Name, metav1.DeleteOptions{}))
		s.awaitPodGone(first.Name)
		s.equal("address", s.awaitPod("waiting", "be Ready", podReady).Status.PodIP, first.Status.PodIP)
	})

	s.subtest("pods of nodes that share a range overflow", func(s simulation) {
		for _, name := range []string{"clone-a", "clone-b"} {
			s.addNode(name, corev1.Node{Spec: corev1.NodeSpec{PodCIDR: "203.0.113.0/30"}})
		}
		s.runPods("clone-a", 5)
		s.runPods("clone-b", 5)
		s.checkAddressesAreUnique()
	})

	s.subtest("a deleted lease is recreated", func(s simulation) {
		first := s.awaitLease("host", "exist", func(*coordinationv1.Lease) bool { return true })
		s.check(s.leases().Delete(s.Context(), "host", metav1.DeleteOptions{}))
		s.awaitLease("host", "come back", func(lease *coordinationv1.Lease) bool { return lease.UID != first.UID })
	})

	s.subtest("a restart catches up on all that changed meanwhile", func(s simulation) {
		s.addNode("lost", corev1.Node{})
		marked := s.runPods("lost", 1)[0]
		untouched := s.runPods("host", 10)
		lease := s.awaitLease("lost", "exist", func(*coordinationv1.Lease) bool { return true })
		s.stop()

		// What the node-lifecycle controller does after its grace period.
		_, err := s.client.CoreV1().Nodes().PatchStatus(s.Context(), "lost", []byte(`{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`))
		s.check(err)
		_, err = s.pods().Patch(s.Context(), marked.Name, types.StrategicMergePatchType,
			[]byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`), metav1.PatchOptions{}, "status")
		s.check(err)
		_, err = s.leases().Patch(s.Context(), lease.Name, types.MergePatchType, []byte(`{"spec":{"holderIdentity":"another"}}`), metav1.PatchOptions{})
		s.check(err)
		_, err = s.client.CoreV1().Nodes().Create(s.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a-newcomer"}}, metav1.CreateOptions{})
		s.check(err)
		s.addPod("a-newcomer", "a-newcomer", nil)
		s.addPod("a-neighbour", "host", nil)
		s.start()

		s.equal("nodes Ready on return", []corev1.ConditionStatus{nodeReady(s.node("lost")).Status, nodeReady(s.node("a-newcomer")).Status},
			[]corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionTrue})
		s.awaitLease("lost", "be taken over", func(lease *coordinationv1.Lease) bool { return *lease.Spec.HolderIdentity == "lost" })
		for _, name := range []string{marked.Name, "a-newcomer", "a-neighbour"} {
			s.awaitPod(name, "be Ready", podReady)
		}
		s.checkAddressesAreUnique()
		for _, before := range untouched {
			s.equal("version of "+before.Name, s.awaitPod(before.Name, "be Ready", podReady).ResourceVersion, before.ResourceVersion)
		}
	})
}

func TestSimulatorWithoutLeases(t *testing.T) {
	t.Parallel()
	s := newSimulation(t, 0, time.Second)
	before := nodeReady(s.addNode("alone", corev1.Node{})).LastHeartbeatTime
	s.await("a heartbeat", func() bool { return before.Before(&nodeReady(s.node("alone")).LastHeartbeatTime) })
	list, err := s.leases().List(s.Context(), metav1.ListOptions{})
	s.check(err)
	s.equal("leases", len(list.Items), 0)
}
