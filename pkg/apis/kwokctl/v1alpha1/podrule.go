package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodRule says how the containers of the pods that match it behave.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=kwokctl
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Accepted,type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Accepted")].message`
type PodRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec selects pods and sets their behaviour.
	Spec PodRuleSpec `json:"spec"`
	// Status is written by the simulator.
	Status PodRuleStatus `json:"status,omitempty,omitzero"`
}

// PodRuleSpec selects pods and sets their behaviour. A pod must match each of Namespaces, Selector and Images that is set.
type PodRuleSpec struct {
	// Namespaces chooses pods by their namespace.
	// +kubebuilder:validation:MaxItems=256
	// +listType=set
	Namespaces []string `json:"namespaces,omitempty"`
	// Selector chooses pods by their labels.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)",message="has an unknown field; the known ones are matchLabels and matchExpressions"
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Images selects containers, including init containers, by their image as written in the pod. A * matches any text.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=set
	Images []string `json:"images,omitempty"`

	// StartDelay is how long a container waits for its first start.
	StartDelay Delay `json:"startDelay,omitempty"`
	// ReadinessDelay is how long a container runs before it is ready.
	ReadinessDelay Delay `json:"readinessDelay,omitempty"`
	// RunTime is how long a container runs before it exits.
	RunTime Delay `json:"runTime,omitempty"`
	// ShutdownTime is how long a container takes to stop, up to its pod's grace period.
	ShutdownTime Delay `json:"shutdownTime,omitempty"`
	// ExitCode is what a container exits with. Without RunTime, a container that would run forever fails immediately.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=255
	ExitCode *int32 `json:"exitCode,omitempty"`
	// ExitReason is the cause of the exit in one word, such as OOMKilled.
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9]{0,127}$`
	ExitReason string `json:"exitReason,omitempty"`
	// ImagePullFailure keeps a container from starting, with ImagePullBackOff.
	ImagePullFailure *bool `json:"imagePullFailure,omitempty"`
	// NeverReady lets a container run without becoming ready.
	NeverReady *bool `json:"neverReady,omitempty"`
	// FailurePercent is the probability that ExitCode, ExitReason, ImagePullFailure
	// and NeverReady apply to a run of a container. The default is 100.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	FailurePercent *int32 `json:"failurePercent,omitempty"`
	// Usage is the cpu and memory that each container uses, for the metrics API.
	// +kubebuilder:validation:MaxProperties=2
	Usage corev1.ResourceList `json:"usage,omitempty"`
	// Load is the total usage of the matching pods over time. It is shared evenly among those that are Ready.
	// +kubebuilder:validation:MaxItems=4096
	// +listType=atomic
	Load []LoadStep `json:"load,omitempty"`
	// LoadPeriod makes Load start over at this interval, such as 24h. Without it, the last step holds forever.
	// +kubebuilder:validation:MaxLength=64
	LoadPeriod string `json:"loadPeriod,omitempty"`
	// Log is what `kubectl logs` shows of each container.
	// +kubebuilder:validation:MaxLength=65536
	Log *string `json:"log,omitempty"`
	// FollowCommands takes a container's run time, exit code and log from reading its command.
	FollowCommands *bool `json:"followCommands,omitempty"`
	// CheckReferences keeps a container from starting until the ConfigMaps and Secrets that it needs exist.
	CheckReferences *bool `json:"checkReferences,omitempty"`
	// ProbeTiming lets startup and readiness probes pass only when their delay, period and threshold allow.
	ProbeTiming *bool `json:"probeTiming,omitempty"`
}

// LoadStep changes the load at one time. A resource that it leaves out stays as it was.
type LoadStep struct {
	// After is the time since the rule's creation, such as 20m. The default is 0s.
	// +kubebuilder:validation:MaxLength=64
	After string `json:"after,omitempty"`
	// CPU is the number of cores that the pods use together.
	CPU *resource.Quantity `json:"cpu,omitempty"`
	// Memory is the amount that the pods use together.
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// Delay is a duration such as 30s, a range for a random duration such as 1s..5s, or "forever".
//
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:Pattern=`^(forever|(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)([.][.]([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)?)$`
type Delay string

// PodRuleStatus reports whether a rule was accepted.
type PodRuleStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions hold Accepted.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PodRuleList is a list of PodRules.
//
// +kubebuilder:object:root=true
type PodRuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PodRule `json:"items"`
}
