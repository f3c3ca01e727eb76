package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Attach sets what kubectl attach shows for the pod with the same name and namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,path=attaches
// +kubebuilder:subresource:status
type Attach struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   AttachSpec `json:"spec"`
	Status Status     `json:"status,omitempty,omitzero"`
}

// AttachList is a list of Attach objects.
//
// +kubebuilder:object:root=true
type AttachList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Attach `json:"items"`
}

// ClusterAttach sets what kubectl attach shows for the pods that it selects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=clusterattaches
// +kubebuilder:subresource:status
type ClusterAttach struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterAttachSpec `json:"spec"`
	Status Status            `json:"status,omitempty,omitzero"`
}

// ClusterAttachList is a list of ClusterAttach objects.
//
// +kubebuilder:object:root=true
type ClusterAttachList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterAttach `json:"items"`
}

// AttachSpec holds the entries of one pod.
type AttachSpec struct {
	// Attaches are searched in order: first for an entry that names the container, then for one that names none.
	Attaches []AttachEntry `json:"attaches"`
}

// ClusterAttachSpec holds the entries of the pods that it selects.
type ClusterAttachSpec struct {
	// Selector chooses pods. Without one, all are chosen.
	Selector *PodSelector `json:"selector,omitempty"`

	AttachSpec `json:",inline"`
}

// AttachEntry names a file on the simulator's host, in CRI or Docker JSON format.
type AttachEntry struct {
	// Containers are the names that this entry is for. Empty means any.
	Containers []string `json:"containers,omitempty"`
	// LogsFile is followed from its end.
	LogsFile string `json:"logsFile,omitempty"`
}
