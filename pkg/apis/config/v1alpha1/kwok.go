package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KwokConfigurationKind is the kind of a KwokConfiguration.
const KwokConfigurationKind = "KwokConfiguration"

// KwokConfiguration holds the settings of the simulator. An omitted field has its default.
type KwokConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Options are the settings.
	Options KwokOptions `json:"options,omitzero"`
	// Tracing says where spans are sent.
	Tracing Tracing `json:"tracing,omitzero"`
}

// KwokOptions are the settings of the simulator.
type KwokOptions struct {
	// ManageAllNodes manages every node. It cannot be combined with the next three fields.
	ManageAllNodes *bool `json:"manageAllNodes,omitempty"`
	// ManageSingleNode is the name of the only node to manage.
	ManageSingleNode string `json:"manageSingleNode,omitempty"`
	// These two are in the syntax of a label selector. A node must meet both.
	ManageNodesWithAnnotationSelector string `json:"manageNodesWithAnnotationSelector,omitempty"`
	ManageNodesWithLabelSelector      string `json:"manageNodesWithLabelSelector,omitempty"`
	// An object that meets either of these two selectors is left alone.
	DisregardStatusWithAnnotationSelector string `json:"disregardStatusWithAnnotationSelector,omitempty"`
	DisregardStatusWithLabelSelector      string `json:"disregardStatusWithLabelSelector,omitempty"`

	// CIDR holds the addresses of pods whose node has no range of its own.
	CIDR string `json:"cidr,omitempty"`
	// NodeIP, NodeName and NodePort are the address, host name and kubelet port that nodes publish.
	NodeIP   string `json:"nodeIP,omitempty"`
	NodeName string `json:"nodeName,omitempty"`
	NodePort uint32 `json:"nodePort,omitempty"`
	// NodeLeaseDurationSeconds is how long a node's Lease lasts. 0 means no leases.
	NodeLeaseDurationSeconds uint32 `json:"nodeLeaseDurationSeconds,omitempty"`
	// EnableCRDs names the kinds that are read from the API instead of files.
	EnableCRDs []string `json:"enableCRDs,omitempty"`

	// ServerAddress is the host and port on which the kubelet's API is served.
	ServerAddress string `json:"serverAddress,omitempty"`
	// TLSCertFile and TLSPrivateKeyFile are that server's certificate and key.
	TLSCertFile       string `json:"tlsCertFile,omitempty"`
	TLSPrivateKeyFile string `json:"tlsPrivateKeyFile,omitempty"`
	// EnableDebuggingHandlers serves logs, exec, attach and port-forward. It is on by default.
	EnableDebuggingHandlers *bool `json:"enableDebuggingHandlers,omitempty"`
	// EnableProfilingHandler serves pprof. It is on by default.
	EnableProfilingHandler *bool `json:"enableProfilingHandler,omitempty"`
	// EnableContentionProfiling adds the block profile to pprof.
	EnableContentionProfiling bool `json:"enableContentionProfiling,omitempty"`

	// These four are numbers of workers.
	PodPlayStageParallelism   uint32 `json:"podPlayStageParallelism,omitempty"`
	NodePlayStageParallelism  uint32 `json:"nodePlayStageParallelism,omitempty"`
	NodeLeaseParallelism      uint32 `json:"nodeLeaseParallelism,omitempty"`
	PodsOnNodeSyncParallelism uint32 `json:"podsOnNodeSyncParallelism,omitempty"`
	// These two say how the pods of a newly managed node are listed. The first is on by default.
	EnablePodsOnNodeSyncListPager   *bool `json:"enablePodsOnNodeSyncListPager,omitempty"`
	EnablePodsOnNodeSyncStreamWatch bool  `json:"enablePodsOnNodeSyncStreamWatch,omitempty"`
}

// Tracing is an exporter of spans.
type Tracing struct {
	// Endpoint is the host and port of an OTLP collector, reached by gRPC.
	Endpoint string `json:"endpoint,omitempty"`
	// SamplingRatePerMillion is how many spans of a million are sent.
	SamplingRatePerMillion int32 `json:"samplingRatePerMillion,omitempty"`
}
