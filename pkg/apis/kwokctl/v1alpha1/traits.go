package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeTraits are the fields that a NodeRule or a NodeFleet sets on nodes.
type NodeTraits struct {
	// Labels are set on each node.
	// +kubebuilder:validation:MaxProperties=256
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are set on each node.
	// +kubebuilder:validation:MaxProperties=256
	Annotations map[string]string `json:"annotations,omitempty"`
	// Taints are set on each node.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	Taints []corev1.Taint `json:"taints,omitempty"`
	// Capacity is each node's amount of cpu, memory, pods or an extended resource such as nvidia.com/gpu.
	// +kubebuilder:validation:MaxProperties=64
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// BootDelay is how long a new node takes to become Ready, such as 30s.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$`
	BootDelay *metav1.Duration `json:"bootDelay,omitempty"`
	// Devices are published in ResourceSlices, for pods to claim.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	Devices []Device `json:"devices,omitempty"`
}

// Device describes some identical devices of a node, for dynamic resource allocation.
type Device struct {
	// Driver names the devices' driver and their DeviceClass, such as gpu.example.com.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Driver string `json:"driver"`
	// Count is how many of them each node has.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1024
	Count int32 `json:"count"`
	// Attributes are what claims select by. Each is a string, an integer, a boolean or {version: 1.2.3}.
	// +kubebuilder:validation:MaxProperties=32
	Attributes map[string]apiextensionsv1.JSON `json:"attributes,omitempty"`
	// Capacity is what each device holds, such as memory: 40Gi.
	// +kubebuilder:validation:MaxProperties=32
	Capacity map[string]resource.Quantity `json:"capacity,omitempty"`
}
