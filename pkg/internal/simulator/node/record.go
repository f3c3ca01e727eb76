package node

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// record is the simulator's memory of a node, stored in rule.RecordAnnotation.
// Both kinds of write take annotations, so each part of it changes in the same
// write as the thing that it describes.
type record struct {
	// UID is that of the node for which the record was made.
	UID types.UID `json:"uid"`
	// Hostname is the hostname label, if the simulator gave it.
	Hostname string `json:"hostname,omitempty"`
	// Platform holds the os and arch labels that the simulator gave, while nobody but a rule has changed them.
	Platform map[string]string `json:"platform,omitempty"`
	// OwnRange is true if the simulator chose the pod ranges.
	OwnRange bool `json:"ownRange,omitempty"`
	// Published is the kubelet endpoint that a guest gave.
	Published published `json:"published,omitzero"`
	// Booted is true once the node has been Ready.
	Booted bool `json:"booted,omitempty"`
	// Reboot is the value of the reboot fault that has had its new boot id.
	Reboot string `json:"reboot,omitempty"`
	// RebootedAt is when the latest reboot began, in Unix seconds.
	RebootedAt int64 `json:"rebootedAt,omitempty"`
	// Held is true from when a fault takes the status from stages until its traces are gone.
	Held bool `json:"held,omitempty"`
	// Displaced is the condition in whose place a fault put NetworkUnavailable.
	Displaced rule.Condition `json:"displaced,omitzero"`
	// Capacity is as last seen. So is Allocatable, where it differed from that.
	Capacity    corev1.ResourceList `json:"capacity,omitempty"`
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	// Standard names the resources of which the simulator gave the standard amount.
	Standard []corev1.ResourceName `json:"standard,omitempty"`
	// Given is what rules gave.
	Given rule.Gifts `json:"given,omitzero"`
}

// readRecord returns an empty record if there is none that can be read. All
// that the node has then counts as its author's.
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

// adoptedBy returns the record for a node that is new to the simulator. If that
// is a copy of another, the gifts that were copied stay gifts, to be taken back
// as any others, while the other's history is dropped.
func (r record) adoptedBy(node *corev1.Node) record {
	return record{
		UID:       node.UID,
		Booted:    r.UID == "" && reportedReady(node),
		Displaced: r.Displaced,
		Published: r.Published,
		Platform:  r.Platform,
		Standard:  r.Standard,
		Given: rule.Gifts{
			Labels:      rule.Intact(node.Labels, r.Given.Labels, rule.Same),
			Annotations: rule.Intact(node.Annotations, r.Given.Annotations, rule.Same),
			Taints:      rule.Intact(taintValues(node), r.Given.Taints, rule.Same),
			Capacity:    rule.Intact(node.Status.Capacity, r.Given.Capacity, rule.SameAmount),
			Conditions:  rule.Intact(conditionValues(&node.Status), r.Given.Conditions, rule.Same),
		},
	}
}

// reportedReady tells a Ready condition that a kubelet wrote from one that came with a template.
func reportedReady(node *corev1.Node) bool {
	ready := findCondition(&node.Status, corev1.NodeReady)
	return ready != nil && ready.Status == corev1.ConditionTrue && !ready.LastHeartbeatTime.Before(&node.CreationTimestamp)
}
