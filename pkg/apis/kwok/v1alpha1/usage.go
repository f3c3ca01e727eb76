package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ResourceUsage sets the resource usage of the pod with the same name and namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,path=resourceusages
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Accepted,type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ResourceUsage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ResourceUsageSpec `json:"spec"`
	Status Status            `json:"status,omitempty,omitzero"`
}

// ResourceUsageList is a list of ResourceUsage objects.
//
// +kubebuilder:object:root=true
type ResourceUsageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ResourceUsage `json:"items"`
}

// ClusterResourceUsage sets the resource usage of the pods that it selects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=clusterresourceusages
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Accepted,type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterResourceUsage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterResourceUsageSpec `json:"spec"`
	Status Status                   `json:"status,omitempty,omitzero"`
}

// ClusterResourceUsageList is a list of ClusterResourceUsage objects.
//
// +kubebuilder:object:root=true
type ClusterResourceUsageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterResourceUsage `json:"items"`
}

// ResourceUsageSpec holds the entries of one pod.
type ResourceUsageSpec struct {
	// Usages are searched in order: first for an entry that names the container, then for one that names none.
	Usages []UsageEntry `json:"usages,omitempty"`
}

// ClusterResourceUsageSpec holds the entries of the pods that it selects.
type ClusterResourceUsageSpec struct {
	// Selector chooses pods. Without one, all are chosen.
	Selector *PodSelector `json:"selector,omitempty"`

	ResourceUsageSpec `json:",inline"`
}

// UsageEntry says what containers use.
type UsageEntry struct {
	// Containers are the names that this entry is for. Empty means any.
	Containers []string `json:"containers,omitempty"`
	// Usage is keyed by resource name. cpu is in cores, and memory in bytes.
	Usage map[string]Usage `json:"usage,omitempty"`
}

// Usage is an amount of one resource.
type Usage struct {
	// Value is a quantity, and overrides Expression.
	Value *Text `json:"value,omitempty"`
	// Expression is CEL over node, pod and container, and gives a number or a quantity.
	Expression string `json:"expression,omitempty"`
}
