package node

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// record is the simulator's state for a node, stored in rule.RecordAnnotation. Updates of the spec and
// of the status both store annotations, so each field changes in the same write as what it describes.
type record struct {
	// UID is that of the node for which the record was made.
	UID types.UID `json:"uid"`
	// Hostname is the hostname label, if the simulator set it.
	Hostname string `json:"hostname,omitempty"`
	// Platform holds the os and arch labels that the simulator set, as long as only rules have changed them.
	Platform map[string]string `json:"platform,omitempty"`
	// OwnRange is true if the simulator chose the pod ranges.
	OwnRange bool `json:"ownRange,omitempty"`
	// Published is the kubelet endpoint that the simulator wrote in an external cluster.
	Published published `json:"published,omitzero"`
	// Declared is the kubelet version whose features the status has.
	Declared string `json:"declared,omitempty"`
	// CopiedIDs is true until a new node has replaced the machine, system and boot ids that it has from another.
	CopiedIDs bool `json:"copiedIDs,omitempty"`
	// Booted is true once the node has been Ready.
	Booted bool `json:"booted,omitempty"`
	// Reboot is the value of the reboot fault that has had its new boot id.
	Reboot string `json:"reboot,omitempty"`
	// RebootedAt is when the latest reboot began, in Unix seconds.
	RebootedAt int64 `json:"rebootedAt,omitempty"`
	// StagesSuspended is true from when a fault takes over the status until its conditions are cleared.
	StagesSuspended bool `json:"held,omitempty"`
	// Overridden is the NetworkUnavailable condition that a fault replaced.
	Overridden rule.Condition `json:"displaced,omitzero"`
	// Capacity is as last seen. So is Allocatable, where it differed from that.
	Capacity    corev1.ResourceList `json:"capacity,omitempty"`
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	// Defaulted names the resources that have the simulator's default amount.
	Defaulted []corev1.ResourceName `json:"standard,omitempty"`
	// Applied holds the fields that rules set.
	Applied rule.Fields `json:"given,omitzero"`
}

// readRecord returns an empty record if the annotation is missing or
// invalid. All of the node's fields then count as set by the user.
func readRecord(node *corev1.Node) record {
	var stored record
	if json.Unmarshal([]byte(node.Annotations[rule.RecordAnnotation]), &stored) != nil {
		return record{}
	}
	return stored
}

func (r record) writeTo(node *corev1.Node) {
	text, _ := json.Marshal(r) // Nothing in a record can fail to encode.
	node.Annotations[rule.RecordAnnotation] = string(text)
}

// adoptedBy returns the record for a node that is new to the simulator. In a clone of another node,
// the fields that rules applied stay owned by the rules, and the rest of the record is dropped.
func (r record) adoptedBy(node *corev1.Node) record {
	return record{
		UID:        node.UID,
		Booted:     r.UID == "" && reportedReady(node),
		Declared:   r.Declared,
		Overridden: r.Overridden,
		Published:  r.Published,
		Platform:   r.Platform,
		Defaulted:  r.Defaulted,
		Applied: rule.Fields{
			Labels:      rule.Unchanged(node.Labels, r.Applied.Labels, rule.Same),
			Annotations: rule.Unchanged(node.Annotations, r.Applied.Annotations, rule.Same),
			Taints:      rule.Unchanged(taintValues(node), r.Applied.Taints, rule.Same),
			Capacity:    rule.Unchanged(node.Status.Capacity, r.Applied.Capacity, rule.SameAmount),
			Conditions:  rule.Unchanged(conditionValues(&node.Status), r.Applied.Conditions, rule.Same),
		},
	}
}

// reportedReady tells a Ready condition that a kubelet wrote from one that came with a template.
func reportedReady(node *corev1.Node) bool {
	ready := findCondition(&node.Status, corev1.NodeReady)
	return ready != nil && ready.Status == corev1.ConditionTrue && !ready.LastHeartbeatTime.Before(&node.CreationTimestamp)
}
