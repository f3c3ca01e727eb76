package v1alpha1

// KwokctlStatus is what kwokctl records about a cluster that it created. It
// has no meaning in a user's configuration file.
type KwokctlStatus struct {
	// Version is the kwokctl that created the cluster.
	Version string `json:"version,omitempty"`
	// FormatVersion is the layout of the cluster's directory.
	FormatVersion int `json:"formatVersion,omitempty"`
	// LogLevel is the --v of the create command: 0 is INFO, and lower is more verbose.
	LogLevel int `json:"logLevel,omitempty"`
	// AutomaticPort says that kwokctl chose the API server's port, and so may
	// choose another if it is taken while the cluster is stopped.
	AutomaticPort bool `json:"automaticPort,omitempty"`
	// NoSync says that the data need not survive a crash of the machine, so etcd skips fsync.
	NoSync bool `json:"noSync,omitempty"`
	// EgressConfig is the user's egress-selector-config-file as it was at creation, with absolute paths.
	EgressConfig string `json:"egressConfig,omitempty"`
	// Kubeconfigs are the user's files that received the cluster's context.
	Kubeconfigs []string `json:"kubeconfigs,omitempty"`
	// Controller holds the options of the user's KwokConfiguration that the simulator obeys.
	Controller KwokOptions `json:"controller,omitzero"`
	// Programs say what each component runs. The kubelet and kubectl are among them.
	Programs []Program `json:"programs,omitempty"`
}

// Program is the version and the source that were chosen for a component.
type Program struct {
	Name string `json:"name"`
	// Version is empty if it is unknown.
	Version string `json:"version,omitempty"`
	// Source is linked, emulated, named, disk, download or simulated.
	Source string `json:"source"`
	// Path is the executable, unless that is kwokctl itself.
	Path string `json:"path,omitempty"`
	// StagesOnly marks a kwok-controller that, like kubernetes-sigs/kwok's, does only what Stages say.
	StagesOnly bool `json:"stagesOnly,omitempty"`
}
