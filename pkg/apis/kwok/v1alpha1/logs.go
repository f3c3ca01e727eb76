package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Logs sets the log files of the pod with the same name and namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,path=logs
// +kubebuilder:subresource:status
type Logs struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   LogsSpec `json:"spec"`
	Status Status   `json:"status,omitempty,omitzero"`
}

// LogsList is a list of Logs objects.
//
// +kubebuilder:object:root=true
type LogsList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Logs `json:"items"`
}

// ClusterLogs sets the log files of the pods that it selects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=clusterlogs
// +kubebuilder:subresource:status
type ClusterLogs struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterLogsSpec `json:"spec"`
	Status Status          `json:"status,omitempty,omitzero"`
}

// ClusterLogsList is a list of ClusterLogs objects.
//
// +kubebuilder:object:root=true
type ClusterLogsList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterLogs `json:"items"`
}

// LogsSpec holds the entries of one pod.
type LogsSpec struct {
	// Logs are searched in order: first for an entry that names the container, then for one that names none.
	Logs []LogsEntry `json:"logs"`
}

// ClusterLogsSpec holds the entries of the pods that it selects.
type ClusterLogsSpec struct {
	// Selector chooses pods. Without one, all are chosen.
	Selector *PodSelector `json:"selector,omitempty"`

	LogsSpec `json:",inline"`
}

// LogsEntry names files on the simulator's host, in CRI or Docker JSON format.
type LogsEntry struct {
	// Containers are the names that this entry is for. Empty means any.
	Containers []string `json:"containers,omitempty"`
	// LogsFile holds the log.
	LogsFile string `json:"logsFile,omitempty"`
	// PreviousLogsFile holds the log for kubectl logs --previous.
	PreviousLogsFile string `json:"previousLogsFile,omitempty"`
	// Follow is ignored: each request says whether to follow.
	Follow *bool `json:"follow,omitempty"`
}
