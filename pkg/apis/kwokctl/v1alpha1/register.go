// Package v1alpha1 holds kwokctl's custom resources. All are cluster-scoped.
//
// +groupName=kwokctl.dev
// +kubebuilder:object:generate=true
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API group of this package, its version and its kinds.
const (
	Group      = "kwokctl.dev"
	Version    = "v1alpha1"
	APIVersion = Group + "/" + Version

	NodeRuleKind  = "NodeRule"
	NodeFleetKind = "NodeFleet"
	PodRuleKind   = "PodRule"
)

// The types of status conditions.
const (
	// ConditionAccepted is False, with the cause as its message, while a spec is invalid.
	ConditionAccepted = "Accepted"
	// ConditionReady is True once a fleet has all its replicas, up to date and Ready.
	ConditionReady = "Ready"
)

// Reasons of a NodeFleet's Ready condition while its nodes come and go.
const (
	ReasonScaling       = "Scaling"
	ReasonDraining      = "Draining"
	ReasonRollingUpdate = "RollingUpdate"
)

// Labels and annotations of nodes.
const (
	// FleetLabel holds the name of the NodeFleet that made a node.
	FleetLabel = "kwokctl.dev/fleet"
	// BootDelayAnnotation holds how long a new node takes to become Ready, such as "30s".
	BootDelayAnnotation = "kwokctl.dev/boot-delay"
	// DevicesAnnotation holds a JSON list of the node's Devices. The key
	// may end in a dot and the name of the rule or fleet that set it.
	DevicesAnnotation = "kwokctl.dev/devices"
	// PriceAnnotation holds the cost of the node for one hour, as a decimal number such as "0.096".
	PriceAnnotation = "kwokctl.dev/price"
	// UnsafeSysctlsAnnotation holds a kubelet's allowedUnsafeSysctls, with commas between them, such as "net.core.*".
	UnsafeSysctlsAnnotation = "kwokctl.dev/allowed-unsafe-sysctls"
	// VolumeLimitAnnotation holds how many simulated volumes can be attached to the node, with strict fidelity.
	VolumeLimitAnnotation = "kwokctl.dev/volume-limit"
)

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: Group, Version: Version}
	scheme.AddKnownTypes(version,
		&NodeRule{}, &NodeRuleList{},
		&NodeFleet{}, &NodeFleetList{},
		&PodRule{}, &PodRuleList{},
	)
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
