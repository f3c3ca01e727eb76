package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PortForward sets the targets of kubectl port-forward for the pod with the same name and namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,path=portforwards
// +kubebuilder:subresource:status
type PortForward struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   PortForwardSpec `json:"spec"`
	Status Status          `json:"status,omitempty,omitzero"`
}

// PortForwardList is a list of PortForward objects.
//
// +kubebuilder:object:root=true
type PortForwardList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PortForward `json:"items"`
}

// ClusterPortForward sets the targets of kubectl port-forward for the pods that it selects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=clusterportforwards
// +kubebuilder:subresource:status
type ClusterPortForward struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterPortForwardSpec `json:"spec"`
	Status Status                 `json:"status,omitempty,omitzero"`
}

// ClusterPortForwardList is a list of ClusterPortForward objects.
//
// +kubebuilder:object:root=true
type ClusterPortForwardList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterPortForward `json:"items"`
}

// PortForwardSpec holds the entries of one pod.
type PortForwardSpec struct {
	// Forwards are searched in order: first for an entry that names the port, then for one that names none.
	Forwards []ForwardEntry `json:"forwards"`
}

// ClusterPortForwardSpec holds the entries of the pods that it selects.
type ClusterPortForwardSpec struct {
	// Selector chooses pods. Without one, all are chosen.
	Selector *PodSelector `json:"selector,omitempty"`

	PortForwardSpec `json:",inline"`
}

// ForwardEntry says what answers on a pod's ports.
type ForwardEntry struct {
	// Ports are those that this entry is for. Empty means any.
	Ports []int32 `json:"ports,omitempty"`
	// Command is started for each connection, with the connection as its standard input and output. It overrides Target.
	Command []string `json:"command,omitempty"`
	// Target is dialled for each connection.
	Target *ForwardTarget `json:"target,omitempty"`
}

// ForwardTarget is a TCP destination.
type ForwardTarget struct {
	// +kubebuilder:validation:MinLength=1
	Address string `json:"address"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
}
