package pod

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

var (
	epoch   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	granted = sandbox{hostIPs: []netip.Addr{netip.MustParseAddr("100.64.0.1")}, podIPs: []netip.Addr{netip.MustParseAddr("10.0.0.1")}}
)

// parse lays manifests over a pod with one container.
func parse(t testing.TB, manifests ...string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Generation: 1, Annotations: map[string]string{}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodPending},
	}
	for _, manifest := range manifests {
		if err := yaml.UnmarshalStrict([]byte(manifest), pod); err != nil {
			t.Fatal(err)
		}
	}
	fillImages(pod)
	return pod
}

func fillImages(pod *corev1.Pod) {
	for c := range containers(pod, &pod.Status) {
		c.spec.Image = cmp.Or(c.spec.Image, c.spec.Name+":1")
	}
}

// annotated takes pairs such as "run-time: 5s".
func annotated(pairs ...string) string {
	return "metadata: {annotations: {kwokctl.dev/" + strings.Join(pairs, ", kwokctl.dev/") + "}}"
}

// show gives the phase, each container's state with a + if it is ready and its restarts, and whether the pod is Ready.
func show(status corev1.PodStatus) string {
	parts := []string{string(status.Phase) + status.Reason}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses) {
		state := "running"
		if c.State.Waiting != nil {
			state = c.State.Waiting.Reason
		} else if c.State.Terminated != nil {
			state = fmt.Sprint(c.State.Terminated.Reason, c.State.Terminated.ExitCode)
		}
		if c.Ready {
			state += "+"
		}
		if c.RestartCount > 0 {
			state += fmt.Sprint("#", c.RestartCount)
		}
		parts = append(parts, state)
	}
	if ready := findCondition(&status, corev1.PodReady); ready != nil && ready.Status == corev1.ConditionTrue {
		parts = append(parts, "Ready")
	}
	return strings.Join(parts, " ")
}

// kubelet drives one pod as the Controller does, on a clock of its own.
type kubelet struct {
	pod      *corev1.Pod
	inputs   inputs
	now      time.Time
	writes   []string
	warnings []string
}

// sync makes one step, and reports whether that was a write and when to look again.
func (k *kubelet) sync() (wrote bool, wake time.Time) {
	faults := readFaults(k.pod, k.now)
	if faults.annotations != nil {
		k.pod.Annotations = faults.annotations
	}
	k.inputs.faults = faults.active
	k.inputs.behavior, _ = behavior.For(k.pod, behavior.Rules{}, behavior.Defaults{ProbeTiming: k.inputs.strict})
	if running := k.inputs.processes; running != nil {
		k.inputs.behavior = k.inputs.behavior.WithProcesses(running.runs)
	}
	step := next(k.pod, k.inputs, k.now)
	k.inputs.memory = step.memory
	if wrote = !equality.Semantic.DeepEqual(step.status, k.pod.Status); wrote {
		k.pod.Status = step.status
		k.writes = append(k.writes, fmt.Sprint(k.now.Sub(epoch), " ", show(step.status)))
	}
	for _, event := range step.events {
		if event.kind == corev1.EventTypeWarning {
			k.warnings = append(k.warnings, event.reason)
		}
	}
	return wrote, earlier(step.wake, faults.wake)
}

// runUntil syncs after each write and at each wake, and at no other time.
func (k *kubelet) runUntil(t testing.TB, end time.Duration) {
	t.Helper()
	for range 1000 {
		wrote, wake := k.sync()
		if wrote {
			continue
		}
		if wake.IsZero() || wake.After(epoch.Add(end)) {
			k.now = epoch.Add(end)
			return
		}
		k.now = wake
	}
	t.Fatalf("the pod spins: %q", k.writes[:min(len(k.writes), 10)])
}

func (k *kubelet) edit(t testing.TB, manifest string) {
	t.Helper()
	spec := k.pod.Spec.DeepCopy()
	if err := yaml.UnmarshalStrict([]byte(manifest), k.pod); err != nil {
		t.Fatal(err)
	}
	fillImages(k.pod)
	if !equality.Semantic.DeepEqual(spec, &k.pod.Spec) {
		k.pod.Generation++
	}
}
