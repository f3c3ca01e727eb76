package drain

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestWhichPodsGo(t *testing.T) {
	const (
		running = "phase: Running, conditions: [{type: Ready}]"
		forced  = "deletionTimestamp: '2026-01-01T00:00:00Z', deletionGracePeriodSeconds: 0, finalizers: [a.test/b]"
	)
	for _, test := range []struct {
		name, metadata, status string
		evicted, leftover      bool
	}{
		{"no controller", "", running, true, true},
		{"a DaemonSet's", "ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, controller: true}]", running, false, true},
		{"another group's DaemonSet", "ownerReferences: [{apiVersion: a.test/v1, kind: DaemonSet, controller: true}]", running, true, true},
		{"a mirror pod", "annotations: {kubernetes.io/config.mirror: x}", running, false, true},
		{"finished", "", "phase: Succeeded", false, true},
		{"scheduled, but not started", "", "phase: Pending, conditions: [{type: PodScheduled}]", true, true},
		{"waiting for a node that it names", "", "phase: Pending", true, false},
		{"force-deleted, but not finished", forced, running, true, true},
		{"held only by a finalizer", forced, "phase: Failed", false, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod := &corev1.Pod{}
			if err := yaml.UnmarshalStrict([]byte("{metadata: {"+test.metadata+"}, status: {"+test.status+"}}"), pod); err != nil {
				t.Fatal(err)
			}
			if needsEviction(pod) != test.evicted || isLeftover(pod) != test.leftover {
				t.Errorf("evicted %t, leftover %t", needsEviction(pod), isLeftover(pod))
			}
		})
	}
}
