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
func NextHeartbeat(node *corev1.Node, period time.Duration, now time.Time) time.Time {
	ready := findCondition(&node.Status, corev1.NodeReady)
	if ready == nil || ready.LastHeartbeatTime.After(now) {
		return now
	}
	// The API drops fractions, so the last beat may have been up to a second later than it says.
	return workloop.NextSlot(node.Name, ready.LastHeartbeatTime.Add(time.Second-1), period)
}

// kubeletCondition is a condition that a kubelet owns, in its words.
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

// settleConditions edits the status in place, and returns the types that carry
// a heartbeat. A kubelet's own conditions come from a fault, or else from a
// rule, or else are healthy. All others are gifts or someone else's.
func (d *draft) settleConditions(wanted conditions, active faults, notReady string, now time.Time) (owned []corev1.NodeConditionType) {
	before := conditionValues(&d.Status)
	after, gifts := maps.Clone(before), maps.Clone(wanted)
	for _, own := range kubeletConditions() {
		value, given := gifts[own.kind]
		if pressure, faulted := active.pressure(own.kind); faulted {
			value = pressure
		} else if own.kind == corev1.NodeReady && notReady != "" {
			value = rule.Condition{Status: corev1.ConditionFalse, Reason: "KubeletNotReady", Message: notReady}
		} else if !given {
			value = own.healthy
		}
		delete(gifts, own.kind)
		after[own.kind] = value
		owned = append(owned, own.kind)
		setCondition(&d.Status, own.kind, value, now)
	}
	d.record.Booted = d.record.Booted || after[corev1.NodeReady].Status == corev1.ConditionTrue
	d.giveConditions(before, after, gifts, active, now)
	return owned
}

// giveConditions takes the status from before to after, with the gifts and the network fault on top.
func (d *draft) giveConditions(before, after, gifts conditions, active faults, now time.Time) {
	_, networkDown := active[fault.NetworkUnavailable]
	d.underNetworkFault(after, networkDown, func() {
		d.record.Given.Conditions = rule.Settle(after, d.record.Given.Conditions, gifts, rule.Same)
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

// underNetworkFault lets edit see values as they would be had there never been
// such a fault. The condition is not a kubelet's, so what it hid comes back.
func (d *draft) underNetworkFault(values conditions, down bool, edit func()) {
	const kind = corev1.NodeNetworkUnavailable
	ours := values[kind].Reason == reasonNetworkDown || values[kind].Reason == reasonNetworkUp
	if ours {
		delete(values, kind)
		if d.record.Displaced != (rule.Condition{}) {
			values[kind] = d.record.Displaced
		}
	}
	edit()
	hidden, set := values[kind]
	d.record.Displaced = rule.Condition{}
	if down {
		d.record.Displaced = hidden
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
