package admission

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

const deleted = `metadata: {deletionTimestamp: "2030-01-01T00:00:50Z", deletionGracePeriodSeconds: 30}`

// parse lays manifests over a pod with one container.
func parse(t *testing.T, manifests ...string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}}}
	for _, manifest := range manifests {
		if err := yaml.UnmarshalStrict([]byte(manifest), pod); err != nil {
			t.Fatal(err)
		}
	}
	return pod
}

func smallNode(t *testing.T, edit string) *corev1.Node {
	t.Helper()
	var node corev1.Node
	if err := yaml.UnmarshalStrict([]byte(`{metadata: {labels: {zone: a}}, status: {allocatable: {cpu: 4, pods: 3, x.io/gpu: 1}}}`), &node); err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalStrict([]byte(edit), &node); err != nil {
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
		sysctl  = "spec: {securityContext: {sysctls: [{name: net.core.somaxconn}]}}"
		port    = "spec: {containers: [{name: app, ports: [{hostPort: 80, hostIP: '%s'}]}]}"
	)
	for _, test := range []struct {
		name           string
		earlier, later []string
		pod, want      string
		node           string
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
		{name: "an unsafe sysctl", pod: sysctl},
		{name: "that the node does not allow", pod: sysctl, node: "metadata: {annotations: {kwokctl.dev/allowed-unsafe-sysctls: ''}}", want: "SysctlForbidden"},
		{name: "that the node allows", pod: sysctl, node: "metadata: {annotations: {kwokctl.dev/allowed-unsafe-sysctls: 'kernel.msg*, net.core.*'}}"},
		{name: "a Windows pod on a Windows node", pod: "spec: {os: {name: windows}}", node: "metadata: {labels: {kubernetes.io/os: windows}}"},
		{name: "pod-level resources on an old kubelet", pod: "spec: {resources: {requests: {cpu: 1}}}", node: "status: {nodeInfo: {kubeletVersion: v1.33.2}}", want: "PodLevelResourcesNotSupported"},
		{name: "a feature that is not declared", want: "PodFeatureUnsupported", node: "status: {declaredFeatures: [InPlacePodLevelResourcesVerticalScaling]}",
			pod: "spec: {containers: [{name: app, restartPolicyRules: [{action: RestartAllContainers}]}]}"},
		{name: "strict groups that the runtime lacks", want: "SupplementalGroupsPolicyNotSupported", node: "status: {features: {supplementalGroupsPolicy: false}}",
			pod: "spec: {securityContext: {supplementalGroupsPolicy: Strict}}"},
		{name: "a critical pod waits for its victim", earlier: []string{asks("cpu: 4") + "\nstatus: {phase: Running, qosClass: Burstable}"}, want: "wait",
			pod: "spec: {priority: 2000000000, containers: [{name: app, resources: {requests: {cpu: 1}}}]}"},
	} {
		t.Run(test.name, func(t *testing.T) {
			allocations := NewLedger(false)
			var pods []*corev1.Pod
			for i, manifest := range append(append(test.earlier, test.pod), test.later...) {
				pods = append(pods, parse(t, manifest))
				pods[i].UID = types.UID(fmt.Sprint(i))
				allocations.Observe(nil, pods[i])
			}
			refusal, err := allocations.Admit(pods[len(test.earlier)], smallNode(t, test.node), "")
			if refusal.Temporary {
				refusal.Reason = "wait"
			}
			if err != nil || refusal.Reason != test.want {
				t.Errorf("got %v, %v; want %q", refusal, err, test.want)
			}
			for _, pod := range pods {
				allocations.Observe(pod, nil)
			}
			if len(allocations.byNode) > 0 {
				t.Error("the allocation of an empty node is kept")
			}
		})
	}
}

func TestResize(t *testing.T) {
	for cpu, want := range map[string]string{"500m": "", "2": "", "3": "OutOfcpu", "5": "Infeasible"} {
		allocations := NewLedger(false)
		allocations.Observe(nil, parse(t, asks("cpu: 2"), "{metadata: {uid: other}, status: {phase: Running}}"))
		pod := parse(t, asks("cpu: "+cpu), "status: {phase: Running, containerStatuses: [{name: app, resources: {requests: {cpu: 1}}}]}")
		allocations.Observe(nil, pod)
		if refusal, err := allocations.Resize(pod, smallNode(t, "status: {nodeInfo: {kubeletVersion: v1.35.0}}")); err != nil || refusal.Reason != want {
			t.Errorf("to %s: got %v, %v; want %q", cpu, refusal, err, want)
		}
	}
}

func TestAPodThatHasNotStartedKeepsItsResourcesWhileAResizeWaits(t *testing.T) {
	const pending = "{metadata: {uid: pending}, status: {startTime: '2030-01-01T00:00:00Z'}}"
	ledger, node := NewLedger(false), smallNode(t, "")
	other, before := parse(t, asks("cpu: 2"), "status: {phase: Running}"), parse(t, asks("cpu: 1"), pending)
	after := parse(t, asks("cpu: 3"), pending, "metadata: {generation: 2}")
	ledger.Observe(nil, other)
	ledger.Observe(nil, before)
	if _, err := ledger.Admit(before, node, ""); err != nil {
		t.Fatal(err)
	}
	ledger.Observe(before, after)
	for _, want := range []string{"1 false OutOfcpu", "3 true ", "3 false "} {
		has, err := ledger.Resize(after, node)
		if got := fmt.Sprintf("%s %t %s", has.Pod.Spec.Containers[0].Resources.Requests.Cpu(), has.Granted, has.Reason); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
		ledger.Observe(other, nil)
	}
}

func TestOnlyARebootAdmitsAPodAgain(t *testing.T) {
	ledger, pod := NewLedger(false), parse(t, "{spec: {nodeSelector: {zone: b}}, status: {phase: Running}}")
	ledger.Observe(nil, pod)
	for _, step := range []struct{ boot, want string }{{"first", ""}, {"first", ""}, {"second", "NodeAffinity"}, {"second", "NodeAffinity"}} {
		if verdict, err := ledger.Admit(pod, smallNode(t, ""), step.boot); err != nil || verdict.Reason != step.want {
			t.Errorf("in boot %s: got %v, %v; want %q", step.boot, verdict, err, step.want)
		}
		ledger.Observe(pod, pod)
	}
}
