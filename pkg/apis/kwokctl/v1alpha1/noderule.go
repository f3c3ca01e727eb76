package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeRule sets labels, taints and other fields on the nodes that match it, and removes them when they no longer do.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=kwokctl
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.matchedNodes`
// +kubebuilder:printcolumn:name=Accepted,type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Conflicted,type=string,JSONPath=`.status.conditions[?(@.type=="Conflicted")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NodeRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec selects nodes and holds the fields to set on them.
	Spec NodeRuleSpec `json:"spec"`
	// Status is written by the simulator.
	Status NodeRuleStatus `json:"status,omitempty,omitzero"`
}

// NodeRuleSpec selects nodes and holds the fields to set on them.
type NodeRuleSpec struct {
	// Selector chooses nodes by their labels. Without one, the rule matches every simulated node.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)",message="has an unknown field; the known ones are matchLabels and matchExpressions"
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	NodeTraits `json:",inline"`

	// Conditions are set in each node's status.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=type
	Conditions []NodeCondition `json:"conditions,omitempty"`
}

// NodeCondition is a condition that a rule sets on nodes.
type NodeCondition struct {
	// Type names the condition, such as KernelDeadlock.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=316
	Type corev1.NodeConditionType `json:"type"`
	// Status is "True", "False" or "Unknown".
	// +kubebuilder:validation:Enum="True";"False";"Unknown"
	Status corev1.ConditionStatus `json:"status"`
	// Reason is the cause in one word.
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
	// Message is the cause for people to read.
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}

// NodeRuleStatus is the observed state of a rule.
type NodeRuleStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// MatchedNodes is the number of nodes that the rule applies to.
	// +optional
	MatchedNodes int32 `json:"matchedNodes"`
	// Conditions hold Accepted, Conflicted and Ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// NodeRuleList is a list of NodeRules.
//
// +kubebuilder:object:root=true
type NodeRuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeRule `json:"items"`
}
