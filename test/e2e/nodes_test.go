//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestNodeLifecycle(t *testing.T) {
	t.Parallel()
	// With periods this long, only an event can explain a write.
	s := newNodeCluster(t, "--node-lease-duration-seconds=86400", "--node-status-period=24h",
		"--extra-args=kube-controller-manager=node-monitor-grace-period=48h",
		"--extra-args=kwok-controller=manage-nodes-with-label-selector=!real")

	s.subtest("a Pending pod runs after each kind of edit", func(s nodeCluster) {
		for _, test := range []struct{ name, node, pod, edit, subresource string }{
			{"untaint", `spec: {taints: [{key: t, effect: NoSchedule}]}`, `{}`, `spec: {taints: null}`, ""},
			{"uncordon", `spec: {unschedulable: true}`, `{}`, `spec: {unschedulable: false}`, ""},
			{"label", `{}`, `nodeSelector: {disk: ssd}`, `metadata: {labels: {disk: ssd}}`, ""},
			{"capacity", `status: {capacity: {x.io/gpu: 1}}`, `containers: [{name: app, image: app, resources: {limits: {x.io/gpu: 2}}}]`, `status: {capacity: {x.io/gpu: 2}}`, "status"},
		} {
			s.addNode(test.name, fromYAML[corev1.Node](s.T, test.node))
			s.addPendingPod(test.name, test.name, test.pod)
			s.patchNode(test.name, test.edit, test.subresource)
			s.awaitPod(test.name, "be Ready", podReady)
		}
	})

	s.subtest("a DaemonSet follows a label that the simulator set", func(s nodeCluster) {
		s.addNode("arm", fromYAML[corev1.Node](s.T, `status: {nodeInfo: {architecture: arm64}}`))
		set := fromYAML[appsv1.DaemonSet](s.T, `{metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}}, template: {
			metadata: {labels: {app: agent}}, spec: {nodeSelector: {kubernetes.io/arch: arm64}, containers: [{name: app, image: app}]}}}}`)
		_, err := s.client.AppsV1().DaemonSets(metav1.NamespaceDefault).Create(s.Context(), &set, metav1.CreateOptions{})
		s.check(err)
		s.awaitPods("app=agent", 1)
		s.patchNode("arm", `metadata: {labels: {kubernetes.io/arch: null}}`, "")
		s.awaitPods("app=agent", 0)
		s.stop()
		s.start()
		s.equal("the removed label", s.node("arm").Labels[corev1.LabelArchStable], "")
		s.patchNode("arm", `metadata: {labels: {kubernetes.io/arch: arm64}}`, "")
		s.awaitPods("app=agent", 1)
	})

	s.subtest("nodes enter and leave the selector", func(s nodeCluster) {
		managed := s.managedNodes()
		s.addNode("leaver", corev1.Node{})
		s.awaitLease("leaver", "exist", func(*coordinationv1.Lease) bool { return true })
		kept := s.runPods("leaver", 1)[0]
		s.createNode(`metadata: {name: joiner, labels: {real: "", row: out}, annotations: {kwokctl.dev/fault.not-ready: 1ms}}`)
		s.putRule("out", `{selector: {matchLabels: {row: out}}, labels: {ruled: v}}`)
		s.addPod("joiner", "joiner", nil)
		s.equal("nodes that the rule matches", s.awaitRule("out", "Ready", "Applied").Status.MatchedNodes, int32(0))
		s.equal("the outsider's fault", s.node("joiner").Annotations["kwokctl.dev/fault.not-ready"], "1ms")

		s.patchNode("leaver", `metadata: {labels: {real: ""}}`, "")
		s.await("the leaver to be unmanaged", func() bool { return s.managedNodes() == managed })
		s.check(s.leases().Delete(s.Context(), "leaver", metav1.DeleteOptions{}))
		s.check(s.pods().Delete(s.Context(), kept.Name, metav1.DeleteOptions{}))
		s.patchNode("joiner", `metadata: {labels: {real: null}}`, "")
		s.awaitPod("joiner", "be Ready", podReady)
		s.awaitLease("joiner", "exist", func(*coordinationv1.Lease) bool { return true })
		s.equal("the rule's label", s.node("joiner").Labels["ruled"], "v")
		s.equal("managed nodes", s.managedNodes(), managed+1)

		s.stop()
		s.start()
		leaver, newcomer := s.node("leaver"), s.addNode("newcomer", corev1.Node{})
		s.equal("the leaver's range and address are reused",
			[]bool{newcomer.Spec.PodCIDR == leaver.Spec.PodCIDR, newcomer.Status.Addresses[0] == leaver.Status.Addresses[0]}, []bool{false, false})
		s.addNode("sharer", corev1.Node{Spec: corev1.NodeSpec{PodCIDR: leaver.Spec.PodCIDR}})
		s.runPods("sharer", 1)
		s.checkAddressesAreUnique()
		_, err := s.leases().Get(s.Context(), "leaver", metav1.GetOptions{})
		s.equal("the leaver has a lease", err == nil, false)
		s.awaitPod(kept.Name, "be left terminating", podReady)

		s.patchNode("leaver", `metadata: {labels: {real: null}}`, "")
		s.awaitPodGone(kept.Name)
		s.awaitLease("leaver", "come back", func(*coordinationv1.Lease) bool { return true })
	})

	s.subtest("a recreated node runs pods", func(s nodeCluster) {
		s.addNode("phoenix", corev1.Node{})
		s.check(s.client.CoreV1().Nodes().Delete(s.Context(), "phoenix", metav1.DeleteOptions{}))
		again := s.addNode("phoenix", corev1.Node{})
		s.awaitLease("phoenix", "be the new node's", func(lease *coordinationv1.Lease) bool { return lease.OwnerReferences[0].UID == again.UID })
		s.runPods("phoenix", 1)
	})

	s.subtest("an autoscaler's node works unchanged", func(s nodeCluster) {
		const unregistered = "karpenter.sh/unregistered"
		made := s.createNode(`{metadata: {name: karpenter}, spec: {providerID: "kwok://karpenter", taints: [{key: ` + unregistered + `, effect: NoExecute}]},
			status: {phase: Pending, capacity: {cpu: 2, memory: 4Gi, pods: 32, ephemeral-storage: 20Gi}, allocatable: {cpu: 1900m, memory: 4Gi, pods: 32, ephemeral-storage: 20Gi}}}`)
		node := s.awaitNode("karpenter", "be Ready, with its own taint alone", func(node *corev1.Node) bool {
			return nodeReady(node).Status == corev1.ConditionTrue && len(node.Spec.Taints) == 1
		})
		s.equal("what it came with", []any{node.Spec.ProviderID, node.Spec.Taints[0].Key, node.Status.Capacity, node.Status.Allocatable},
			[]any{made.Spec.ProviderID, unregistered, made.Status.Capacity, made.Status.Allocatable})
		s.addPendingPod("karpenter", "karpenter", `{}`)
		s.patchNode("karpenter", `spec: {taints: null}`, "")
		s.awaitPod("karpenter", "be Ready", podReady)
	})

	s.subtest("50 clones that share an address and a range hold 1,000 pods", func(s nodeCluster) {
		for i := range 50 {
			s.createNode(fmt.Sprintf(`{metadata: {name: clone-%d, labels: {group: clones}}, spec: {podCIDR: 10.100.0.0/24}, status: {
				capacity: {cpu: 4, memory: 8Gi, pods: 20}, nodeInfo: {kubeletVersion: fake}, addresses: [{type: InternalIP, address: 192.0.2.1}],
				conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}]}}`, i))
		}
		set := fromYAML[appsv1.ReplicaSet](s.T, `{metadata: {name: many}, spec: {replicas: 1000, selector: {matchLabels: {app: many}}, template: {
			metadata: {labels: {app: many}}, spec: {nodeSelector: {group: clones}, containers: [{name: app, image: app}]}}}}`)
		sets := s.client.AppsV1().ReplicaSets(metav1.NamespaceDefault)
		_, err := sets.Create(s.Context(), &set, metav1.CreateOptions{})
		s.check(err)
		// Each step has a timeout of its own, which a busy machine needs.
		for ready := int32(250); ready <= 1000; ready += 250 {
			s.await(fmt.Sprint(ready, " pods to be Ready"), func() bool {
				set, err := sets.Get(s.Context(), "many", metav1.GetOptions{})
				s.check(err)
				return set.Status.ReadyReplicas >= ready
			})
		}
		s.checkAddressesAreUnique()
		clone := s.node("clone-49")
		s.equal("version and address", []string{clone.Status.NodeInfo.KubeletVersion, clone.Status.Addresses[0].Address}, []string{"fake", "192.0.2.1"})
	})

	s.subtest("a restart of the simulator writes nothing when nothing changed", func(s nodeCluster) {
		s.await("the controllers to untaint all nodes", func() bool {
			return !slices.ContainsFunc(s.listNodes(""), func(node corev1.Node) bool { return len(node.Spec.Taints) > 0 })
		})
		before := s.versions()
		s.stop()
		s.start()
		// The pods that existed at the start were queued before this one.
		late := s.runPods("newcomer", 1)[0]
		after := s.versions()
		delete(after, "pod "+late.Name)
		s.equal("versions", after, before)
	})

	s.subtest("pods get addresses beyond a range that their node outgrew", func(s nodeCluster) {
		small := s.addNode("small", fromYAML[corev1.Node](s.T, `status: {capacity: {pods: 1}}`))
		s.patchNode("small", `status: {capacity: {pods: 10}}`, "status")
		s.equal("range length", netip.MustParsePrefix(small.Spec.PodCIDR).Bits(), 29)
		s.runPods("small", 10)
	})
}

func TestNodeFaults(t *testing.T) {
	t.Parallel()
	s := newNodeCluster(t, "--heartbeat-factor=0.1")
	// Upstream evicts nothing while every node is down.
	s.addNode("bystander", corev1.Node{})
	set := func(s nodeCluster, node, kind, value string) {
		s.patchNode(node, fmt.Sprintf(`metadata: {annotations: {kwokctl.dev/fault.%s: %s}}`, kind, value), "")
	}
	unready := func(pod *corev1.Pod) bool { return !podReady(pod) }

	s.subtest("each condition adds its taint and removes it", func(s nodeCluster) {
		s.addNode("sick", corev1.Node{})
		for _, kind := range []string{"memory-pressure", "disk-pressure", "pid-pressure", "network-unavailable", "not-ready"} {
			set(s, "sick", kind, `"true"`)
			s.awaitNode("sick", "be tainted "+kind, func(node *corev1.Node) bool { return hasTaint(node, "node.kubernetes.io/"+kind) })
			set(s, "sick", kind, "null")
			s.awaitNode("sick", "recover from "+kind, func(node *corev1.Node) bool { return !hasTaint(node, "node.kubernetes.io/"+kind) })
		}
	})

	s.subtest("an outage stops all updates, and expires", func(s nodeCluster) {
		s.addNode("dark", corev1.Node{})
		pods := s.runPods("dark", 2)
		set(s, "dark", "outage", "1h")
		s.awaitNode("dark", "be unreachable", func(node *corev1.Node) bool { return hasTaint(node, corev1.TaintNodeUnreachable) })
		lease := s.awaitLease("dark", "exist", func(*coordinationv1.Lease) bool { return true })
		s.check(s.pods().Delete(s.Context(), pods[1].Name, metav1.DeleteOptions{}))
		s.addPod("late", "dark", nil)
		s.awaitPod(pods[0].Name, "be marked not ready", unready)
		s.stop()
		s.start()
		s.runPods("bystander", 1)
		s.equal("Ready", nodeReady(s.node("dark")).Status, corev1.ConditionUnknown)
		s.awaitLease("dark", "be as it was", func(now *coordinationv1.Lease) bool { return now.ResourceVersion == lease.ResourceVersion })
		s.awaitPod(pods[1].Name, "be left terminating", unready)
		s.equal("phase of a new pod", s.awaitPod("late", "be left", unready).Status.Phase, corev1.PodPending)

		set(s, "dark", "outage", "200ms")
		s.awaitNode("dark", "recover", func(node *corev1.Node) bool {
			return len(node.Spec.Taints) == 0 && node.Annotations["kwokctl.dev/fault.outage"] == ""
		})
		s.awaitLease("dark", "be renewed", func(now *coordinationv1.Lease) bool { return now.ResourceVersion != lease.ResourceVersion })
		s.awaitPodGone(pods[1].Name)
		s.awaitPod("late", "be Ready", podReady)
		s.equal("restarts", s.awaitPod(pods[0].Name, "be Ready", podReady).Status.ContainerStatuses[0].RestartCount, int32(0))
	})

	s.subtest("a reboot restarts containers once, across restarts of the simulator", func(s nodeCluster) {
		first := s.addNode("rebooted", corev1.Node{}).Status.NodeInfo.BootID
		pod := s.runPods("rebooted", 1)[0]
		set(s, "rebooted", "reboot", "1h")
		second := s.awaitNode("rebooted", "be down", func(node *corev1.Node) bool { return nodeReady(node).Status != corev1.ConditionTrue }).Status.NodeInfo.BootID
		s.stop()
		s.start()
		set(s, "rebooted", "reboot", "null")
		s.awaitPod(pod.Name, "restart", func(pod *corev1.Pod) bool { return pod.Status.ContainerStatuses[0].RestartCount > 0 })
		s.stop()
		s.start()
		s.addPod("newer", "rebooted", nil)
		s.equal("restarts of a newer pod", s.awaitPod("newer", "be Ready", podReady).Status.ContainerStatuses[0].RestartCount, int32(0))
		container := s.awaitPod(pod.Name, "be Ready", podReady).Status.ContainerStatuses[0]
		s.equal("restarts and last state", []any{container.RestartCount, container.LastTerminationState.Terminated != nil}, []any{int32(1), true})
		s.equal("boot id is the first, and the second", []bool{second == first, s.node("rebooted").Status.NodeInfo.BootID == second}, []bool{false, true})
	})

	s.subtest("a bad value gives a warning", func(s nodeCluster) {
		set(s, "bystander", "outage", "soon")
		s.await("the event", func() bool {
			events, err := s.client.CoreV1().Events("").List(s.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=bystander,type=Warning,reason=InvalidAnnotation"})
			s.check(err)
			return len(events.Items) == 1
		})
		s.addPod("unharmed", "bystander", nil)
		s.awaitPod("unharmed", "be Ready", podReady)
	})

	s.subtest("a boot delay counts from creation", func(s nodeCluster) {
		node := s.addNode("slow", fromYAML[corev1.Node](s.T, `metadata: {annotations: {kwokctl.dev/boot-delay: 2s}}`))
		s.equal("Ready early", nodeReady(node).LastTransitionTime.Sub(node.CreationTimestamp.Time) < 2*time.Second, false)
	})
}

// managedNodes is the count that the simulator reports.
func (s nodeCluster) managedNodes() int {
	output, err := s.run("get", "components", "-o", "json")
	s.check(err)
	var components []struct{ Nodes int }
	s.check(json.Unmarshal([]byte(output), &components))
	count := 0
	for _, component := range components {
		count += component.Nodes
	}
	return count
}
