package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KwokctlResourceKind is the kind of a KwokctlResource.
const KwokctlResourceKind = "KwokctlResource"

// KwokctlResource tells `kwokctl scale` how to make the objects of the resource that has its name.
type KwokctlResource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Parameters are what the template sees as dot, after each --param has edited them.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Template is a Go template that gives one object as YAML.
	Template string `json:"template,omitempty"`
}
