package node

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/workloop"
)

// NextHeartbeat returns when the status of node is to be rewritten even if nothing changes.
func NextHeartbeat(node *corev1.Node, period time.Duration, now time.Time) time.Time {
	ready := findCondition(&node.Status, corev1.NodeReady)
	if ready == nil || ready.LastHeartbeatTime.After(now) {
		return now
	}
	// The API drops fractions, so the last beat may have been up to a second later than it says.
	return workloop.NextSlot(node.Name, ready.LastHeartbeatTime.Add(time.Second-1), period)
}

// kubeletConditions returns the conditions that a kubelet owns, in its order and words.
func kubeletConditions(problem string) []corev1.NodeCondition {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}
	if problem != "" {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", problem
	}
	return []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
		ready,
	}
}

func setConditions(status *corev1.NodeStatus, conditions []corev1.NodeCondition, now time.Time) {
	for _, wanted := range conditions {
		current := findCondition(status, wanted.Type)
		if current == nil {
			status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: wanted.Type})
			current = &status.Conditions[len(status.Conditions)-1]
		}
		if current.Status != wanted.Status || current.LastTransitionTime.IsZero() {
			current.LastTransitionTime = metav1.NewTime(now.Truncate(time.Second))
		}
		current.Status, current.Reason, current.Message = wanted.Status, wanted.Reason, wanted.Message
	}
}

func setHeartbeats(status *corev1.NodeStatus, conditions []corev1.NodeCondition, now time.Time) {
	for _, condition := range conditions {
		findCondition(status, condition.Type).LastHeartbeatTime = metav1.NewTime(now.Truncate(time.Second))
	}
}

func findCondition(status *corev1.NodeStatus, kind corev1.NodeConditionType) *corev1.NodeCondition {
	for i := range status.Conditions {
		if status.Conditions[i].Type == kind {
			return &status.Conditions[i]
		}
	}
	return nil
}
