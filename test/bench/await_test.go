package main

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestReadiness(t *testing.T) {
	node := func(kind corev1.NodeConditionType, status corev1.ConditionStatus, taints ...corev1.Taint) bool {
		return nodeUsable(&corev1.Node{
			Spec:   corev1.NodeSpec{Taints: taints},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: kind, Status: status}}},
		})
	}
	pod := func(nodeName string, status corev1.ConditionStatus) bool {
		return podReady(&corev1.Pod{
			Spec:   corev1.PodSpec{NodeName: nodeName},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: status}}},
		})
	}
	deployment := func(observed int64, ready int32) bool {
		d := workload{deployments: 1, pods: 3}.deployment(0)
		d.Generation = 2
		d.Status = appsv1.DeploymentStatus{ObservedGeneration: observed, ReadyReplicas: ready}
		return deploymentReady(d)
	}
	for _, tc := range []struct {
		name      string
		got, want bool
	}{
		{"Ready node", node(corev1.NodeReady, corev1.ConditionTrue), true},
		{"NotReady node", node(corev1.NodeReady, corev1.ConditionFalse), false},
		{"node with another condition", node(corev1.NodeDiskPressure, corev1.ConditionTrue), false},
		{"Ready node still tainted", node(corev1.NodeReady, corev1.ConditionTrue, corev1.Taint{Key: corev1.TaintNodeNotReady}), false},
		{"Ready pod", pod("n", corev1.ConditionTrue), true},
		{"unready pod", pod("n", corev1.ConditionFalse), false},
		{"Ready pod on no node", pod("", corev1.ConditionTrue), false},
		{"complete Deployment", deployment(2, 3), true},
		{"Deployment one pod short", deployment(2, 2), false},
		{"Deployment with an old status", deployment(1, 3), false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if tc.got != tc.want {
				t.Errorf("ready = %t, want %t", tc.got, tc.want)
			}
		})
	}
}
