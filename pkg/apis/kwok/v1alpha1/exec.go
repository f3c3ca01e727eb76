package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Exec sets how kubectl exec runs commands for the pod with the same name and namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,path=execs
// +kubebuilder:subresource:status
type Exec struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ExecSpec `json:"spec"`
	Status Status   `json:"status,omitempty,omitzero"`
}

// ExecList is a list of Exec objects.
//
// +kubebuilder:object:root=true
type ExecList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Exec `json:"items"`
}

// ClusterExec sets how kubectl exec runs commands for the pods that it selects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=clusterexecs
// +kubebuilder:subresource:status
type ClusterExec struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterExecSpec `json:"spec"`
	Status Status          `json:"status,omitempty,omitzero"`
}

// ClusterExecList is a list of ClusterExec objects.
//
// +kubebuilder:object:root=true
type ClusterExecList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterExec `json:"items"`
}

// ExecSpec holds the entries of one pod.
type ExecSpec struct {
	// Execs are searched in order: first for an entry that names the container, then for one that names none.
	Execs []ExecEntry `json:"execs"`
}

// ClusterExecSpec holds the entries of the pods that it selects.
type ClusterExecSpec struct {
	// Selector chooses pods. Without one, all are chosen.
	Selector *PodSelector `json:"selector,omitempty"`

	ExecSpec `json:",inline"`
}

// ExecEntry lets commands meant for a container run on the simulator's host.
type ExecEntry struct {
	// Containers are the names that this entry is for. Empty means any.
	Containers []string `json:"containers,omitempty"`
	// Local says how the command is started.
	Local *LocalExec `json:"local,omitempty"`
}

// LocalExec says how a command is started on the simulator's host.
type LocalExec struct {
	// WorkDir is the command's working directory.
	WorkDir string `json:"workDir,omitempty"`
	// Envs are added to the simulator's own variables.
	Envs []EnvVar `json:"envs,omitempty"`
	// SecurityContext sets the user and group that run the command.
	SecurityContext *SecurityContext `json:"securityContext,omitempty"`
}

// EnvVar is an environment variable.
type EnvVar struct {
	// +kubebuilder:validation:MinLength=1
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
}

// SecurityContext holds a user id and a group id of the simulator's host.
type SecurityContext struct {
	// RunAsUser, without RunAsGroup, also selects that user's primary group.
	RunAsUser  *int64 `json:"runAsUser,omitempty"`
	RunAsGroup *int64 `json:"runAsGroup,omitempty"`
}
