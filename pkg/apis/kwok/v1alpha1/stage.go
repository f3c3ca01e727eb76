package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Stage changes the objects that match it, after a delay.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Kind,type=string,JSONPath=`.spec.resourceRef.kind`
// +kubebuilder:printcolumn:name=Accepted,type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Stage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   StageSpec `json:"spec"`
	Status Status    `json:"status,omitempty,omitzero"`
}

// StageList is a list of Stage objects.
//
// +kubebuilder:object:root=true
type StageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Stage `json:"items"`
}

// StageSpec says which objects change, when and how.
type StageSpec struct {
	// ResourceRef is the kind of the objects.
	ResourceRef ResourceRef `json:"resourceRef"`
	// Selector chooses objects. An empty one matches all, and without one the stage matches none.
	Selector *StageSelector `json:"selector,omitempty"`
	// Weight is the stage's relative probability of being chosen among all that match.
	// +kubebuilder:validation:Minimum=0
	Weight int64 `json:"weight,omitempty"`
	// WeightFrom overrides Weight if it gives a value.
	WeightFrom *ValueSource `json:"weightFrom,omitempty"`
	// Delay is the time from the match to the steps.
	Delay *Delay `json:"delay,omitempty"`
	// Steps run in order.
	Steps []Step `json:"steps,omitempty"`
	// Next is the older form of Steps, and is ignored if Steps is set.
	Next *Next `json:"next,omitempty"`
	// ImmediateNextStage matches the patched object again without waiting for the watch.
	ImmediateNextStage bool `json:"immediateNextStage,omitempty"`
}

// ResourceRef names a kind.
type ResourceRef struct {
	// APIGroup is a whole apiVersion, such as apps/v1. The default is v1.
	// +kubebuilder:default=v1
	APIGroup string `json:"apiGroup,omitempty"`
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
}

// StageSelector matches an object that meets all of its parts.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchAnnotations) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)",message="has an unknown field; the known ones are matchLabels, matchAnnotations and matchExpressions"
type StageSelector struct {
	MatchLabels      map[string]string `json:"matchLabels,omitempty"`
	MatchAnnotations map[string]string `json:"matchAnnotations,omitempty"`
	MatchExpressions []MatchExpression `json:"matchExpressions,omitempty"`
}

// MatchExpression is a test in jq or in CEL. Key, Operator and Values are the older form of JQ.
type MatchExpression struct {
	JQRequirement `json:",inline"`

	JQ *JQRequirement `json:"jq,omitempty"`
	// CEL sees the object as self, and gives a bool.
	CEL *Expression `json:"cel,omitempty"`
}

// JQRequirement tests the results of a jq program.
type JQRequirement struct {
	// Key is the program.
	Key string `json:"key,omitempty"`
	// Operator is In, NotIn, Exists or DoesNotExist.
	Operator string `json:"operator,omitempty"`
	// Values are what In and NotIn compare with.
	Values []Text `json:"values,omitempty"`
}

// Expression holds a program.
type Expression struct {
	Expression string `json:"expression,omitempty"`
}

// ValueSource computes a value from the object, with the first of its fields that is set.
type ValueSource struct {
	CEL *Expression `json:"cel,omitempty"`
	JQ  *Expression `json:"jq,omitempty"`
	// ExpressionFrom is the older form of JQ.
	ExpressionFrom string `json:"expressionFrom,omitempty"`
}

// Delay is a random time between a minimum and a maximum. If the maximum is below the minimum, the delay is the maximum.
type Delay struct {
	// DurationMilliseconds is the minimum.
	DurationMilliseconds *int64 `json:"durationMilliseconds,omitempty"`
	// DurationFrom overrides DurationMilliseconds if it gives a value.
	DurationFrom *ValueSource `json:"durationFrom,omitempty"`
	// JitterDurationMilliseconds is the maximum. It is not added to the minimum.
	JitterDurationMilliseconds *int64 `json:"jitterDurationMilliseconds,omitempty"`
	// JitterDurationFrom overrides JitterDurationMilliseconds if it gives a value.
	JitterDurationFrom *ValueSource `json:"jitterDurationFrom,omitempty"`
}
