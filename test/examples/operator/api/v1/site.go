// Package v1 holds the stored version of Site.
package v1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers this version's kinds.
func AddToScheme(scheme *runtime.Scheme) {
	version := schema.GroupVersion{Group: "example.test", Version: "v1"}
	scheme.AddKnownTypes(version, &Site{}, &SiteList{})
	metav1.AddToGroupVersion(scheme, version)
}

// Site is a web site, which the operator runs as a Deployment.
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   SiteSpec   `json:"spec"`
	Status SiteStatus `json:"status,omitzero"`
}

// SiteSpec says what to run.
type SiteSpec struct {
	Image    string `json:"image"`
	Replicas int32  `json:"replicas"`
}

// SiteStatus says what runs.
type SiteStatus struct {
	ReadyReplicas int32 `json:"readyReplicas"`
}

// SiteList is a list of Sites.
type SiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Site `json:"items"`
}

// Hub marks the version that the others convert through.
func (*Site) Hub() {}

// DeepCopyObject implements runtime.Object.
func (s *Site) DeepCopyObject() runtime.Object {
	out := *s
	out.ObjectMeta = *s.DeepCopy()
	return &out
}

// DeepCopyObject implements runtime.Object.
func (l *SiteList) DeepCopyObject() runtime.Object {
	out := SiteList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: slices.Clone(l.Items)}
	for i := range out.Items {
		out.Items[i].ObjectMeta = *l.Items[i].DeepCopy()
	}
	return &out
}
