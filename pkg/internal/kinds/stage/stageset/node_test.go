package stageset

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
)

func trueConditions(node *corev1.Node) []string {
	var types []string
	for _, condition := range node.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			types = append(types, string(condition.Type)+"/"+condition.Reason)
		}
	}
	slices.Sort(types)
	return types
}

func TestNodeInitialize(t *testing.T) {
	ours := "kwok-" + version.Kwokctl()
	const given = `
capacity: {cpu: 4}
allocatable: {cpu: 3}
nodeInfo: {architecture: arm64, operatingSystem: windows, kubeletVersion: a, kubeProxyVersion: b, kernelVersion: "5.10", containerRuntimeVersion: d, osImage: e}
`
	const twoFamilies = `{type: InternalIP, address: 192.0.2.1}, {type: InternalIP, address: "2001:db8::1"}`
	for name, tc := range map[string]struct {
		addresses    addresses
		status, want string
	}{
		"empty": {dualStack(), "{}", `
addresses: [{type: InternalIP, address: 100.64.0.1}, {type: Hostname, address: host}]
daemonEndpoints: {kubeletEndpoint: {Port: 10250}}
capacity: {cpu: 1k, memory: 1Ti, pods: 1M}
allocatable: {cpu: 1k, memory: 1Ti, pods: 1M}
nodeInfo: {architecture: amd64, operatingSystem: linux, kubeletVersion: ` + ours + `, kubeProxyVersion: ` + ours +
			`, kernelVersion: ` + ours + `, containerRuntimeVersion: ` + ours + `}`},
		"given values stay": {dualStack(), given + "addresses: [" + twoFamilies + "]",
			given + "addresses: [" + twoFamilies + ", {type: Hostname, address: host}]\ndaemonEndpoints: {kubeletEndpoint: {Port: 10250}}"},
		"no address to add": {addresses{}, given + "addresses: [" + twoFamilies + "]", given + "addresses: [" + twoFamilies + "]"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlayer(t, "fast")
			p.addresses = tc.addresses
			node := &corev1.Node{Status: *parse[corev1.NodeStatus](t, tc.status)}
			p.play(node, "node-initialize")
			equal(t, "true conditions", trueConditions(node), []string{"Ready/KubeletReady"})
			equal(t, "conditions", len(node.Status.Conditions), 5)
			want := parse[corev1.NodeStatus](t, tc.want)
			want.Phase, want.Conditions = corev1.NodeRunning, node.Status.Conditions
			equal(t, "status", node.Status, *want)
		})
	}
}

func TestHeartbeats(t *testing.T) {
	for set, tc := range map[string]struct {
		stage     string
		delay     time.Duration
		addresses int
	}{
		"node/heartbeat":            {"node-heartbeat", 20 * time.Second, 0},
		"node/heartbeat-with-lease": {"node-heartbeat-with-lease", 10 * time.Minute, 2},
	} {
		p := newPlayer(t, "node/fast", set)
		node := parse[corev1.Node](t, `
status:
  phase: Running
  conditions:
  - {type: Ready, status: "True", lastHeartbeatTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}
  - {type: MemoryPressure, status: "True", lastTransitionTime: "2020-01-01T00:00:00Z"}
`)
		choice, _ := p.choose(node, time.Now(), 0)
		equal(t, "shortest delay", choice.Delay, tc.delay)
		p.play(node, tc.stage)
		equal(t, "true conditions", trueConditions(node), []string{"Ready/KubeletReady"})
		equal(t, "addresses", len(node.Status.Addresses), tc.addresses)
		for _, condition := range node.Status.Conditions {
			equal(t, "heartbeat is new", condition.LastHeartbeatTime.Year() > 2020, true)
			equal(t, string(condition.Type)+" changed", condition.LastTransitionTime.Year() > 2020, condition.Type != corev1.NodeReady)
		}
	}
}

func TestNodeChaos(t *testing.T) {
	p, node := newPlayer(t, "fast", "chaos"), &corev1.Node{}
	steer(node, "node-not-ready", "type", "Ready")
	p.play(node, "node-initialize")
	p.play(node, "node-not-ready")
	equal(t, "true conditions", trueConditions(node), nil)

	steer(node, "node-not-ready", "type", "DiskPressure", "reason", "Full")
	p.play(node, "node-not-ready")
	equal(t, "true conditions", trueConditions(node), []string{"DiskPressure/Full"})

	node.Labels = nil
	p.play(node, "node-initialize")
	equal(t, "true conditions", trueConditions(node), []string{"Ready/KubeletReady"})
}
