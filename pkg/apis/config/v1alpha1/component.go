package v1alpha1

// Component is one program of a cluster.
type Component struct {
	// Name identifies the component.
	Name string `json:"name"`
	// Links are the components to start first.
	Links []string `json:"links,omitempty"`
	// Binary is the program to run on the host.
	Binary string `json:"binary,omitempty"`
	// Image is the image to take the program from.
	Image string `json:"image,omitempty"`
	// Command replaces the image's entry point.
	Command []string `json:"command,omitempty"`
	// Args are the program's arguments.
	Args []string `json:"args,omitempty"`
	// User is the user that the container runs as.
	User string `json:"user,omitempty"`
	// WorkDir is the program's working directory.
	WorkDir string `json:"workDir,omitempty"`
	// Envs are added to the program's environment.
	Envs []Env `json:"envs,omitempty"`
	// Volumes give the program paths of the host.
	Volumes []Volume `json:"volumes,omitempty"`
	// Ports are the ports that the program listens on.
	Ports []Port `json:"ports,omitempty"`
	// Metric is where the program serves metrics.
	Metric *ComponentMetric `json:"metric,omitempty"`
	// MetricsDiscovery is where the program lists further metrics endpoints.
	MetricsDiscovery *ComponentMetric `json:"metricsDiscovery,omitempty"`
	// ManifestContents are YAML manifests to apply once the cluster has started.
	ManifestContents []string `json:"manifestContents,omitempty"`
	// Version is the program's version.
	Version string `json:"version,omitempty"`
}

// Volume maps a path that a component uses to a path on the host.
type Volume struct {
	// Name identifies the volume.
	Name string `json:"name,omitempty"`
	// HostPath is the path on the host.
	HostPath string `json:"hostPath,omitempty"`
	// MountPath is replaced by HostPath in the component's arguments and variables.
	MountPath string `json:"mountPath,omitempty"`
	// ReadOnly says that the component does not write there. That is not enforced.
	ReadOnly bool `json:"readOnly,omitempty"`
	// PathType is a Kubernetes hostPath type, such as DirectoryOrCreate.
	PathType string `json:"pathType,omitempty"`
}

// Port is a port that a component listens on.
type Port struct {
	// Name identifies the port within its component.
	Name string `json:"name,omitempty"`
	// Port is the number that the program listens on.
	Port uint32 `json:"port,omitempty"`
	// HostPort is the number on the host.
	HostPort uint32 `json:"hostPort,omitempty"`
	// Protocol is TCP when empty.
	Protocol string `json:"protocol,omitempty"`
}

// ComponentMetric is an HTTP endpoint for Prometheus.
type ComponentMetric struct {
	// Scheme is http or https.
	Scheme string `json:"scheme,omitempty"`
	// Host is the host and port.
	Host string `json:"host,omitempty"`
	// Path is the URL's path.
	Path string `json:"path,omitempty"`
	// CertPath is the client certificate to present.
	CertPath string `json:"certPath,omitempty"`
	// KeyPath is the key of the client certificate.
	KeyPath string `json:"keyPath,omitempty"`
	// InsecureSkipVerify accepts any server certificate.
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
}
