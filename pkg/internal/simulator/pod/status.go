// Package pod runs the pods bound to managed nodes, as far as their status shows.
package pod

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Sandbox is what a node gives a pod.
type Sandbox struct {
	// HostIPs and PodIPs are for a pod that shows none yet.
	HostIPs, PodIPs []netip.Addr
	// Problem, if set, says why the pod cannot start.
	Problem string
	// Boot is node.Info's: a container that started under another one restarts.
	Boot string
}

// Status returns the status that pod should have next. It moves a pod one step
// at most, returns the same status for a pod at rest, and never leaves a terminal phase.
func Status(pod *corev1.Pod, sandbox Sandbox, now time.Time) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	at := metav1.NewTime(now.Truncate(time.Second))
	switch {
	case finished(pod):
		return status
	case pod.DeletionTimestamp != nil:
		status.Phase = corev1.PodFailed
		stopContainers(&status, exitTerminated, at)
	case sandbox.Problem != "":
		accept(pod, &status, sandbox, at)
	case pod.Status.Phase == corev1.PodRunning && ownedByJob(pod):
		status.Phase = corev1.PodSucceeded
		stopContainers(&status, 0, at)
	default:
		accept(pod, &status, sandbox, at)
		status.Phase = corev1.PodRunning
		restartContainers(pod, &status, sandbox.Boot, at)
		startContainers(pod, &status, sandbox.Boot, at)
	}
	setConditions(pod, &status, sandbox, at)
	return status
}

// accept records what a kubelet reports before any container runs.
func accept(pod *corev1.Pod, status *corev1.PodStatus, sandbox Sandbox, at metav1.Time) {
	if status.StartTime == nil {
		status.StartTime = &at
	}
	if status.HostIP == "" && len(sandbox.HostIPs) > 0 {
		for _, addr := range sandbox.HostIPs {
			status.HostIPs = append(status.HostIPs, corev1.HostIP{IP: addr.String()})
		}
		status.HostIP = status.HostIPs[0].IP
	}
	if status.PodIP == "" && len(sandbox.PodIPs) > 0 {
		for _, addr := range sandbox.PodIPs {
			status.PodIPs = append(status.PodIPs, corev1.PodIP{IP: addr.String()})
		}
		status.PodIP = status.PodIPs[0].IP
	}
	listContainers(pod, status)
}

func finished(pod *corev1.Pod) bool { return terminal(pod.Status.Phase) }

func terminal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

func ownedByJob(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == "Job" && strings.HasPrefix(owner.APIVersion, "batch/")
	})
}
