package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NodeFleet maintains a number of nodes from one template, named NAME-0, NAME-1 and so on.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=kwokctl
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name=Current,type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name=Accepted,type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NodeFleet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the nodes.
	Spec NodeFleetSpec `json:"spec"`
	// Status is written by the simulator.
	Status NodeFleetStatus `json:"status,omitempty,omitzero"`
}

// NodeFleetSpec describes the nodes of a fleet.
type NodeFleetSpec struct {
	// Replicas is the number of nodes. The default is 1.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	Replicas *int32 `json:"replicas,omitempty"`
	// Zones are values of the label topology.kubernetes.io/zone, over which the nodes are spread evenly.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +listType=set
	Zones []string `json:"zones,omitempty"`

	NodeTraits `json:",inline"`

	// Reserved is the part of the capacity that pods cannot use.
	// +kubebuilder:validation:MaxProperties=64
	Reserved corev1.ResourceList `json:"reserved,omitempty"`
	// KubeletVersion is what the nodes report, such as v1.35.0. The default is the cluster's version.
	// +kubebuilder:validation:MaxLength=64
	KubeletVersion string `json:"kubeletVersion,omitempty"`
	// Price is the cost of one node for an hour, such as 0.096.
	Price *resource.Quantity `json:"price,omitempty"`

	// DrainTimeout is how long a node that is removed or replaced waits for the eviction of its
	// pods. The default is 10m. With 0s, nodes go at once, whatever the disruption budgets.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$`
	DrainTimeout *metav1.Duration `json:"drainTimeout,omitempty"`
	// RollingUpdate makes an edit replace the nodes that it affects. Without it, they are updated in place.
	RollingUpdate *RollingUpdate `json:"rollingUpdate,omitempty"`
}

// RollingUpdate limits how many nodes are replaced at once.
type RollingUpdate struct {
	// MaxSurge is how many extra nodes the fleet may have: a number, or a percentage of replicas that is rounded up. The default is 1.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self >= 0 && self <= 100000",message="must be from 0 to 100000, or a percentage"
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// MaxUnavailable is how far the Ready nodes that are not being drained may fall below
	// replicas: a number, or a percentage that is rounded down. The default is 0.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self >= 0 && self <= 100000",message="must be from 0 to 100000, or a percentage"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// NodeFleetStatus is the observed state of a fleet.
type NodeFleetStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Replicas is the number of nodes that the fleet has.
	// +optional
	Replicas int32 `json:"replicas"`
	// ReadyReplicas is how many of them are Ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// DrainingReplicas is how many of them are being removed or replaced.
	DrainingReplicas int32 `json:"drainingReplicas,omitempty"`
	// OutdatedReplicas is how many of them a rolling update has yet to replace.
	OutdatedReplicas int32 `json:"outdatedReplicas,omitempty"`
	// Selector is a label selector for the fleet's nodes.
	Selector string `json:"selector,omitempty"`
	// Conditions hold Accepted and Ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// NodeFleetList is a list of NodeFleets.
//
// +kubebuilder:object:root=true
type NodeFleetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeFleet `json:"items"`
}
