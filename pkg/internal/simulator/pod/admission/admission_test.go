package admission

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

func smallNode(t *testing.T) *corev1.Node {
	t.Helper()
	var node corev1.Node
	if err := yaml.UnmarshalStrict([]byte(`{metadata: {labels: {zone: a}}, status: {allocatable: {cpu: 4, pods: 3, x.io/gpu: 1}}}`), &node); err != nil {
		t.Fatal(err)
	}
	return &node
}

func asks(requests string) string {
	return "spec: {containers: [{name: app, resources: {requests: {" + requests + "}}}]}"
}

func TestAdmission(t *testing.T) {
	const (
		running = "\nstatus: {phase: Running}"
		placed  = "\nstatus: {conditions: [{type: PodScheduled, status: 'True'}]}"
		port    = "spec: {containers: [{name: app, ports: [{hostPort: 80, hostIP: '%s'}]}]}"
	)
	for _, test := range []struct {
		name           string
		earlier, later []string
		pod, want      string
	}{
		{name: "an exact fit", earlier: []string{asks("cpu: 3") + running}, pod: asks("cpu: 1")},
		{name: "too little cpu", earlier: []string{asks("cpu: 3") + running}, pod: asks("cpu: 1001m"), want: "OutOfcpu"},
		{name: "a request beyond counting", pod: asks("cpu: 9E"), want: "OutOfcpu"},
		{name: "too many pods", earlier: []string{running, running, running}, want: "OutOfpods"},
		{name: "a listed extended resource", pod: asks("x.io/gpu: 2"), want: "OutOfx.io/gpu"},
		{name: "an unlisted one", pod: asks("y.io/licence: 2")},
		{name: "a finished pod uses no resources", earlier: []string{asks("cpu: 4") + "\nstatus: {phase: Succeeded}"}, pod: asks("cpu: 4")},
		{name: "a leaving pod is waited for", earlier: []string{asks("cpu: 4") + running + "\n" + deleted}, pod: asks("cpu: 4"), want: "wait"},
		{name: "an earlier pod comes first", earlier: []string{asks("cpu: 3")}, pod: asks("cpu: 3"), want: "OutOfcpu"},
		{name: "a later one does not", later: []string{asks("cpu: 3")}, pod: asks("cpu: 3")},
		{name: "nor one that cannot fit", earlier: []string{asks("cpu: 5")}, pod: asks("cpu: 3")},
		{name: "the scheduler's pod comes first", earlier: []string{asks("cpu: 3")}, pod: asks("cpu: 3") + placed},
		{name: "a running pod stays", pod: asks("cpu: 5") + running},
		{name: "another zone", pod: "spec: {nodeSelector: {zone: b}}", want: "NodeAffinity"},
		{name: "a taken port", earlier: []string{fmt.Sprintf(port, "0.0.0.0") + running}, pod: fmt.Sprintf(port, "10.0.0.1"), want: "NodePorts"},
		{name: "that port on another address", earlier: []string{fmt.Sprintf(port, "10.0.0.2") + running}, pod: fmt.Sprintf(port, "10.0.0.1")},
	} {
		t.Run(test.name, func(t *testing.T) {
			allocations := newAllocations()
			var pods []*corev1.Pod
			for i, manifest := range append(append(test.earlier, test.pod), test.later...) {
				pods = append(pods, parse(t, manifest))
				pods[i].UID = types.UID(fmt.Sprint(i))
				allocations.observe(nil, pods[i])
			}
			refusal, waits, err := allocations.admit(pods[len(test.earlier)], smallNode(t))
			if waits {
				refusal.reason = "wait"
			}
			if err != nil || refusal.reason != test.want {
				t.Errorf("got %v, %v; want %q", refusal, err, test.want)
			}
			for _, pod := range pods {
				allocations.observe(pod, nil)
			}
			if len(allocations.byNode) > 0 {
				t.Error("the allocation of an empty node is kept")
			}
		})
	}
}

func TestResize(t *testing.T) {
	for cpu, want := range map[string]string{"500m": "", "2": "", "3": "Deferred", "5": "Infeasible"} {
		allocations := newAllocations()
		allocations.observe(nil, parse(t, asks("cpu: 2"), "{metadata: {uid: other}, status: {phase: Running}}"))
		pod := parse(t, asks("cpu: "+cpu), "status: {phase: Running, containerStatuses: [{name: app, resources: {requests: {cpu: 1}}}]}")
		allocations.observe(nil, pod)
		if refusal, err := allocations.resize(pod, smallNode(t)); err != nil || refusal.reason != want {
			t.Errorf("to %s: got %v, %v; want %q", cpu, refusal, err, want)
		}
	}
}
