// Package v1alpha1 holds the old version of Site, which calls its replicas size.
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	v1 "github.com/kwokctl/kwokctl/test/examples/operator/api/v1"
)

// AddToScheme registers this version's kinds.
func AddToScheme(scheme *runtime.Scheme) {
	version := schema.GroupVersion{Group: "example.test", Version: "v1alpha1"}
	scheme.AddKnownTypes(version, &Site{})
	metav1.AddToGroupVersion(scheme, version)
}

// Site is a web site, which the operator runs as a Deployment.
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   SiteSpec      `json:"spec"`
	Status v1.SiteStatus `json:"status,omitzero"`
}

// SiteSpec says what to run.
type SiteSpec struct {
	Image string `json:"image"`
	Size  int32  `json:"size"`
}

// ConvertTo implements conversion.Convertible.
func (s *Site) ConvertTo(hub conversion.Hub) error {
	stored := hub.(*v1.Site)
	stored.ObjectMeta, stored.Status = s.ObjectMeta, s.Status
	stored.Spec = v1.SiteSpec{Image: s.Spec.Image, Replicas: s.Spec.Size}
	return nil
}

// ConvertFrom implements conversion.Convertible.
func (s *Site) ConvertFrom(hub conversion.Hub) error {
	stored := hub.(*v1.Site)
	s.ObjectMeta, s.Status = stored.ObjectMeta, stored.Status
	s.Spec = SiteSpec{Image: stored.Spec.Image, Size: stored.Spec.Replicas}
	return nil
}

// DeepCopyObject implements runtime.Object.
func (s *Site) DeepCopyObject() runtime.Object {
	out := *s
	out.ObjectMeta = *s.DeepCopy()
	return &out
}
