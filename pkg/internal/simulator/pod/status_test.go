package pod

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

var (
	epoch   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	granted = Sandbox{
		HostIPs: []netip.Addr{netip.MustParseAddr("100.64.0.1")},
		PodIPs:  []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd00::1")},
	}
	refused = Sandbox{HostIPs: granted.HostIPs, Problem: "no address"}
)

const (
	job      = "metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job}]}\n"
	withInit = "spec: {initContainers: [{name: init}, {name: sidecar, restartPolicy: Always}]}\n"
	withGate = "spec: {readinessGates: [{conditionType: Gate}]}\n"
)

func parse(t *testing.T, manifest string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}
	if err := yaml.UnmarshalStrict([]byte(manifest), pod); err != nil {
		t.Fatal(err)
	}
	return pod
}

// show gives the phase, the addresses, the containers, and the conditions that are false or have a reason.
func show(status corev1.PodStatus) string {
	parts := []string{string(status.Phase), fmt.Sprint(status.PodIPs)}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		state := "running"
		if c.State.Waiting != nil {
			state = c.State.Waiting.Reason
		} else if c.State.Terminated != nil {
			state = fmt.Sprint(c.State.Terminated.Reason, c.State.Terminated.ExitCode)
		}
		parts = append(parts, fmt.Sprintf("%s:%s,%t", c.Name, state, c.Ready))
	}
	for _, c := range status.Conditions {
		if c.Status != corev1.ConditionTrue || c.Reason != "" {
			parts = append(parts, fmt.Sprintf("%s=%s(%s)", c.Type, c.Status, c.Reason))
		}
	}
	return strings.Join(parts, " ")
}

func TestStatus(t *testing.T) {
	const running = "Running [{10.0.0.1} {fd00::1}] "
	type step func(*corev1.Pod)
	sync := func(sandbox Sandbox) step { return func(pod *corev1.Pod) { pod.Status = Status(pod, sandbox, epoch) } }
	deleted := func(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{Time: epoch} }
	condition := func(kind corev1.PodConditionType, holds bool) step {
		return func(pod *corev1.Pod) { setCondition(&pod.Status, kind, verdict{holds: holds}, metav1.NewTime(epoch)) }
	}
	for _, test := range []struct {
		name, pod string
		steps     []step
		want      string
	}{
		{"starts in one step", withInit, []step{sync(granted)}, running + "init:Completed0,true sidecar:running,true app:running,true"},
		{
			"waits for an address", withInit, []step{sync(refused)},
			"Pending [] init:PodInitializing,false sidecar:PodInitializing,false app:PodInitializing,false PodReadyToStartContainers=False() " +
				"Initialized=False(ContainersNotInitialized) Ready=False(ContainersNotReady) ContainersReady=False(ContainersNotReady)",
		},
		{"starts after waiting", `{}`, []step{sync(refused), sync(granted)}, running + "app:running,true"},
		{"keeps its address", `status: {podIP: 10.9.9.9, podIPs: [{ip: 10.9.9.9}]}`, []step{sync(granted)}, "Running [{10.9.9.9}] app:running,true"},
		{"a Job's runs first", job, []step{sync(granted)}, running + "app:running,true"},
		{
			"a Job's completes", job + withInit, []step{sync(granted), sync(granted)},
			"Succeeded [{10.0.0.1} {fd00::1}] init:Completed0,true sidecar:Completed0,false app:Completed0,false PodReadyToStartContainers=False() " +
				"Initialized=True(PodCompleted) Ready=False(PodCompleted) ContainersReady=False(PodCompleted)",
		},
		{"another group's Job's runs on", `metadata: {ownerReferences: [{apiVersion: batch.example/v1, kind: Job}]}`, []step{sync(granted), sync(granted)}, running + "app:running,true"},
		{
			"deleted", `{}`, []step{sync(granted), deleted, sync(Sandbox{})},
			"Failed [{10.0.0.1} {fd00::1}] app:Error143,false PodReadyToStartContainers=False() Ready=False(PodFailed) ContainersReady=False(PodFailed)",
		},
		{"failed by another", `status: {phase: Failed}`, []step{sync(granted)}, "Failed []"},
		{"marked not ready with its node", `{}`, []step{sync(granted), condition(corev1.PodReady, false), sync(granted)}, running + "app:running,true"},
		{"gate unset", withGate, []step{sync(granted)}, running + "app:running,true Ready=False(ReadinessGatesNotReady)"},
		{"gate opened", withGate, []step{sync(granted), condition("Gate", true), sync(granted)}, running + "app:running,true"},
		{"another's condition", `{}`, []step{condition("Other", false), sync(granted)}, running + "app:running,true Other=False()"},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod := parse(t, test.pod)
			for _, step := range test.steps {
				step(pod)
			}
			if got := show(pod.Status); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestPodsOnlyMoveForwardAndComeToRest(t *testing.T) {
	rank := map[corev1.PodPhase]int{corev1.PodPending: 0, corev1.PodRunning: 1, corev1.PodSucceeded: 2, corev1.PodFailed: 2}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		pod := parse(t, []string{`{}`, job, withInit, withGate, job + withInit}[random.IntN(5)])
		now := epoch
		for range 10 {
			now = now.Add(time.Duration(random.Int64N(int64(time.Hour))))
			switch random.IntN(10) {
			case 0:
				pod.DeletionTimestamp = &metav1.Time{Time: now}
			case 1, 2:
				setCondition(&pod.Status, corev1.PodReady, verdict{}, metav1.NewTime(now))
			case 3, 4:
				setCondition(&pod.Status, "Gate", verdict{holds: random.IntN(2) == 0}, metav1.NewTime(now))
			}
			sandbox := Sandbox{HostIPs: granted.HostIPs, PodIPs: []netip.Addr{netip.AddrFrom4([4]byte{10, 0, 0, byte(random.IntN(256))})}}
			if pod.Status.PodIP == "" && random.IntN(2) == 0 {
				sandbox = refused
			}
			before := pod.DeepCopy()
			next := pod.DeepCopy()
			next.Status = Status(pod, sandbox, now)
			was, is := before.Status, next.Status
			switch {
			case !cmp.Equal(before, pod):
				t.Fatalf("seed %d: the cached pod was changed", seed)
			case rank[is.Phase] < rank[was.Phase], finished(before) && !cmp.Equal(was, is),
				was.PodIP != "" && is.PodIP != was.PodIP, was.StartTime != nil && !was.StartTime.Equal(is.StartTime):
				t.Fatalf("seed %d: from %s to %s", seed, show(was), show(is))
			case is.Phase != corev1.PodRunning || !ownedByJob(pod):
				if diff := cmp.Diff(is, Status(next, sandbox, now.Add(time.Hour))); diff != "" {
					t.Fatalf("seed %d: a second write is wanted: %s", seed, diff)
				}
			}
			pod = next
		}
	}
}
