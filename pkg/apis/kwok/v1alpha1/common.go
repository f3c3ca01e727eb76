package v1alpha1

import (
	"bytes"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ConditionAccepted is False, with the cause as its message, while a spec is invalid.
const ConditionAccepted = "Accepted"

// Status reports whether an object from the API was accepted.
type Status struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PodSelector selects the pods that match both lists. An empty list matches all.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == (has(self.matchNamespaces) ? 1 : 0) + (has(self.matchNames) ? 1 : 0)",message="has an unknown field; the known ones are matchNamespaces and matchNames"
type PodSelector struct {
	MatchNamespaces []string `json:"matchNamespaces,omitempty"`
	MatchNames      []string `json:"matchNames,omitempty"`
}

// Text is a string that may be written without quotes: true and 3 mean "true" and "3".
//
// +kubebuilder:validation:Type=""
// +kubebuilder:pruning:PreserveUnknownFields
type Text string

// UnmarshalJSON accepts any value, so that one malformed object cannot stop an informer of its kind.
func (t *Text) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = Text(data)
	return nil
}
