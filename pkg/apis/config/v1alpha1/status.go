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
	// Kubeconfigs are the user's files that received the cluster's context.
	Kubeconfigs []string `json:"kubeconfigs,omitempty"`
}
