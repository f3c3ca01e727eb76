package eviction

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// using returns a pod whose containers, named by letters, use that many MiB.
func using(t *testing.T, manifest string, mebibytes ...int64) podUsage {
	t.Helper()
	pod := &corev1.Pod{}
	for i := range mebibytes {
		name := string(rune('a' + i))
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: name})
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses,
			corev1.ContainerStatus{Name: name, ContainerID: name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}})
	}
	if err := yaml.UnmarshalStrict([]byte(manifest), pod); err != nil {
		t.Fatal(err)
	}
	return usageOf(pod, func(name string) int64 { return mebibytes[name[0]-'a'] << 20 })
}

func TestLimits(t *testing.T) {
	for manifest, want := range map[string]string{
		"": "",
		"spec: {containers: [{name: a, resources: {limits: {memory: 10Mi}}}, {name: b, resources: {limits: {memory: 29Mi}}}, {name: c}]}": "b",
		"spec: {resources: {limits: {memory: 60Mi}}}": "",
		"spec: {resources: {limits: {memory: 29Mi}}}": "b c",
	} {
		used := using(t, manifest, 10, 30, 20)
		if got := strings.Join(used.killOverLimit(), " "); got != want {
			t.Errorf("%s: killed %q, want %q", manifest, got, want)
		}
	}
}

func TestOrderOfEviction(t *testing.T) {
	pods := []podUsage{
		using(t, "{metadata: {name: critical}, spec: {priority: 2000000000}}", 900),
		using(t, "{metadata: {name: within}, spec: {priority: -5, containers: [{name: a, resources: {requests: {memory: 1Gi}}}]}}", 900),
		using(t, "{metadata: {name: important}, spec: {priority: 5}}", 900),
		using(t, "metadata: {name: small}", 100),
		using(t, "metadata: {name: large}", 200),
	}
	var order []string
	for victim := chooseVictim(pods); victim != nil; victim = chooseVictim(pods) {
		order = append(order, victim.pod.Name)
		for i := range pods {
			if pods[i].pod == victim.pod {
				pods[i].containers = nil
			}
		}
	}
	if got, want := strings.Join(order, " "), "large small important within"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestThreshold(t *testing.T) {
	for status, most := range map[string]int64{
		"{capacity: {memory: 1000Mi}, allocatable: {memory: 1000Mi}}": 900,
		"{capacity: {memory: 1000Mi}, allocatable: {memory: 700Mi}}":  700,
	} {
		node := &corev1.Node{}
		if err := yaml.UnmarshalStrict([]byte(status), &node.Status); err != nil {
			t.Fatal(err)
		}
		for used, want := range map[int64]bool{most: false, most + 1: true} {
			if _, short := availableMemory(node, []podUsage{using(t, "", used)}); short != want {
				t.Errorf("%s with %d MiB used: short is %t", status, used, short)
			}
		}
	}
}
