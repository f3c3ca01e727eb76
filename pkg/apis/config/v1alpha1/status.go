package v1alpha1

// KwokctlStatus is what kwokctl records about a cluster that it made.
type KwokctlStatus struct {
	// Version is the version of the kwokctl that made the cluster.
	Version string `json:"version,omitempty"`
	// FormatVersion is the version of the cluster's stored format.
	FormatVersion int `json:"formatVersion,omitempty"`
}
