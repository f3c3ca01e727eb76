package node

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// These reasons mark a NetworkUnavailable condition as the simulator's.
const (
	reasonNetworkDown = "SimulatedNetworkFault"
	reasonNetworkUp   = "SimulatedNetworkRecovered"
)

type conditions = map[corev1.NodeConditionType]rule.Condition

// NextHeartbeat returns when the status of node is to be rewritten even if nothing changes.
func NextHeartbeat(node *corev1.Node, slots workloop.Slots, now time.Time) time.Time {
	ready := findCondition(&node.Status, corev1.NodeReady)
	if ready == nil || ready.LastHeartbeatTime.After(now) {
		return now
	}
	// The API stores whole seconds, so the last heartbeat may be up to a second later than it says.
	return slots.Next(node.Name, ready.LastHeartbeatTime.Add(time.Second-1))
}

// kubeletCondition is a condition that a kubelet owns, with the value that it reports when healthy.
type kubeletCondition struct {
	kind    corev1.NodeConditionType
	healthy rule.Condition
}

// kubeletConditions are in a kubelet's order.
func kubeletConditions() []kubeletCondition {
	absent := func(reason, message string) rule.Condition {
		return rule.Condition{Status: corev1.ConditionFalse, Reason: reason, Message: message}
	}
	return []kubeletCondition{
		{corev1.NodeMemoryPressure, absent("KubeletHasSufficientMemory", "kubelet has sufficient memory available")},
		{corev1.NodeDiskPressure, absent("KubeletHasNoDiskPressure", "kubelet has no disk pressure")},
		{corev1.NodePIDPressure, absent("KubeletHasSufficientPID", "kubelet has sufficient PID available")},
		{corev1.NodeReady, rule.Condition{Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}},
	}
}

// updateConditions edits the status in place, and returns the types that carry a
// heartbeat. The value of a kubelet's condition comes from a fault, else from a
// rule, else it is healthy. Other conditions belong to rules or to other writers.
func (d *draft) updateConditions(wanted conditions, active faults, notReady string, now time.Time) (owned []corev1.NodeConditionType) {
	before := conditionValues(&d.Status)
	after, fields := maps.Clone(before), maps.Clone(wanted)
	for _, own := range kubeletConditions() {
		value, fromRule := fields[own.kind]
		if pressure, faulted := active.pressure(own.kind); faulted {
			value = pressure
		} else if own.kind == corev1.NodeReady && notReady != "" {
			value = rule.Condition{Status: corev1.ConditionFalse, Reason: "KubeletNotReady", Message: notReady}
		} else if !fromRule {
			value = own.healthy
		}
		delete(fields, own.kind)
		after[own.kind] = value
		owned = append(owned, own.kind)
		setCondition(&d.Status, own.kind, value, now)
	}
	d.record.Booted = d.record.Booted || after[corev1.NodeReady].Status == corev1.ConditionTrue
	d.applyConditions(before, after, fields, active, now)
	return owned
}

// applyConditions changes the status from before to after, plus the rules' conditions and the network fault.
func (d *draft) applyConditions(before, after, fields conditions, active faults, now time.Time) {
	_, networkDown := active[fault.NetworkUnavailable]
	d.underNetworkFault(after, networkDown, func() {
		d.record.Applied.Conditions = rule.Merge(after, d.record.Applied.Conditions, fields, rule.Same)
	})
	d.Status.Conditions = slices.DeleteFunc(d.Status.Conditions, func(condition corev1.NodeCondition) bool {
		_, stays := after[condition.Type]
		return !stays
	})
	for _, kind := range slices.Sorted(maps.Keys(after)) {
		if was, set := before[kind]; !set || was != after[kind] {
			setCondition(&d.Status, kind, after[kind], now).LastHeartbeatTime = metav1.NewTime(now.Truncate(time.Second))
		}
	}
}

// underNetworkFault calls edit with values as they would be without a network-unavailable fault.
// A kubelet does not own that condition, so its earlier value is restored when the fault ends.
func (d *draft) underNetworkFault(values conditions, down bool, edit func()) {
	const kind = corev1.NodeNetworkUnavailable
	ours := values[kind].Reason == reasonNetworkDown || values[kind].Reason == reasonNetworkUp
	if ours {
		delete(values, kind)
		if d.record.Overridden != (rule.Condition{}) {
			values[kind] = d.record.Overridden
		}
	}
	edit()
	hidden, set := values[kind]
	d.record.Overridden = rule.Condition{}
	if down {
		d.record.Overridden = hidden
		values[kind] = rule.Condition{Status: corev1.ConditionTrue, Reason: reasonNetworkDown, Message: fault.NetworkUnavailable.Message()}
	} else if ours && !set {
		values[kind] = rule.Condition{Status: corev1.ConditionFalse, Reason: reasonNetworkUp, Message: "the network is available again"}
	}
}

func conditionValues(status *corev1.NodeStatus) conditions {
	values := make(conditions, len(status.Conditions))
	// The API accepts a type twice. As in findCondition, the first counts.
	for _, condition := range slices.Backward(status.Conditions) {
		values[condition.Type] = rule.Condition{Status: condition.Status, Reason: condition.Reason, Message: condition.Message}
	}
	return values
}

func setCondition(status *corev1.NodeStatus, kind corev1.NodeConditionType, wanted rule.Condition, now time.Time) *corev1.NodeCondition {
	current := findCondition(status, kind)
	if current == nil {
		status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: kind})
		current = &status.Conditions[len(status.Conditions)-1]
	}
	if current.Status != wanted.Status || current.LastTransitionTime.IsZero() {
		current.LastTransitionTime = metav1.NewTime(now.Truncate(time.Second))
	}
	current.Status, current.Reason, current.Message = wanted.Status, wanted.Reason, wanted.Message
	return current
}

func setHeartbeats(status *corev1.NodeStatus, kinds []corev1.NodeConditionType, now time.Time) {
	for _, kind := range kinds {
		findCondition(status, kind).LastHeartbeatTime = metav1.NewTime(now.Truncate(time.Second))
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
