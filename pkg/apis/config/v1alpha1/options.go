package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KwokctlOptions are the settings of a cluster. An omitted field has its default.
type KwokctlOptions struct {
	// Runtime is how the control plane is run.
	Runtime string `json:"runtime,omitempty"`
	// Runtimes are tried in order when Runtime is empty.
	Runtimes []string `json:"runtimes,omitempty"`
	// Clock is real, or virtual for a cluster whose time `kwokctl clock` can run ahead.
	Clock string `json:"clock,omitempty"`
	// Network is the one that the container of a container runtime joins.
	Network string `json:"network,omitempty"`

	// Components is the base set of components.
	Components []string `json:"components,omitempty"`
	// Enable adds to Components. A stored configuration keeps only the add-ons here.
	Enable []string `json:"enable,omitempty"`
	// Disable removes from Components, and wins over Enable.
	Disable []string `json:"disable,omitempty"`
	// DisableKubeScheduler is deprecated: list kube-scheduler in Disable.
	DisableKubeScheduler bool `json:"disableKubeScheduler,omitempty"`
	// DisableKubeControllerManager is deprecated: list kube-controller-manager in Disable.
	DisableKubeControllerManager bool `json:"disableKubeControllerManager,omitempty"`

	// BindAddress is the IP address that the components listen on.
	BindAddress string `json:"bindAddress,omitempty"`
	// KubeApiserverBindAddress is the IP address that the API server listens on. It defaults to BindAddress.
	KubeApiserverBindAddress string `json:"kubeApiserverBindAddress,omitempty"`
	// KubeApiserverCertSANs are further names and addresses for the API server's certificate.
	KubeApiserverCertSANs []string `json:"kubeApiserverCertSANs,omitempty"`

	// KubeApiserverPort is the API server's port. For every port, 0 picks a free one.
	KubeApiserverPort uint32 `json:"kubeApiserverPort,omitempty"`
	// KubeApiserverInsecurePort serves the API over plain HTTP, with an administrator's rights for anyone. 0 is off.
	KubeApiserverInsecurePort uint32 `json:"kubeApiserverInsecurePort,omitempty"`
	// InsecureKubeconfig points the user's context at that port.
	InsecureKubeconfig bool `json:"insecureKubeconfig,omitempty"`
	// EtcdPort is etcd's client port.
	EtcdPort uint32 `json:"etcdPort,omitempty"`
	// EtcdPeerPort is etcd's peer port.
	EtcdPeerPort uint32 `json:"etcdPeerPort,omitempty"`
	// KubeControllerManagerPort is the controller manager's port.
	KubeControllerManagerPort uint32 `json:"kubeControllerManagerPort,omitempty"`
	// KubeSchedulerPort is the scheduler's port.
	KubeSchedulerPort uint32 `json:"kubeSchedulerPort,omitempty"`
	// KwokControllerPort is the simulator's port.
	KwokControllerPort uint32 `json:"kwokControllerPort,omitempty"`

	// SecurePort serves the API over TLS. It cannot be false.
	SecurePort *bool `json:"securePort,omitempty"`
	// KubeAuthorization selects Node and RBAC authorization. False allows every authenticated request.
	KubeAuthorization *bool `json:"kubeAuthorization,omitempty"`
	// KubeAdmission runs the default admission plugins. It defaults to KubeAuthorization.
	KubeAdmission *bool `json:"kubeAdmission,omitempty"`
	// KubeFeatureGates are the control plane's feature gates, as in "A=true,B=false".
	KubeFeatureGates string `json:"kubeFeatureGates,omitempty"`
	// KubeRuntimeConfig is the API server's --runtime-config.
	KubeRuntimeConfig string `json:"kubeRuntimeConfig,omitempty"`
	// KubeAuditPolicy is the path of an audit policy.
	KubeAuditPolicy string `json:"kubeAuditPolicy,omitempty"`
	// KubeSchedulerConfig is the path of a KubeSchedulerConfiguration.
	KubeSchedulerConfig string `json:"kubeSchedulerConfig,omitempty"`
	// ExplainScheduling records the scheduler's decisions for `kwokctl explain pod`.
	ExplainScheduling bool `json:"explainScheduling,omitempty"`
	// FastPaths, on unless false, speeds up the embedded control plane with in-process calls and caches.
	FastPaths *bool `json:"fastPaths,omitempty"`
	// DisableQPSLimits lifts the control plane's limits on request rates.
	DisableQPSLimits bool `json:"disableQPSLimits,omitempty"`

	// EtcdPrefix is the prefix of the API server's keys in etcd.
	EtcdPrefix string `json:"etcdPrefix,omitempty"`
	// EtcdQuotaBackendSize is etcd's size quota, as a quantity such as 8Gi.
	EtcdQuotaBackendSize string `json:"etcdQuotaBackendSize,omitempty"`
	// UnsafeNoFsync makes etcd skip fsync, so a crash of the machine may destroy the cluster's data.
	UnsafeNoFsync bool `json:"unsafeNoFsync,omitempty"`

	// HeartbeatFactor multiplies the next four fields. A stored configuration holds the multiplied values, and a factor of 1.
	HeartbeatFactor float64 `json:"heartbeatFactor,omitempty"`
	// NodeLeaseDurationSeconds is how long a node's Lease lasts.
	// 0 means the default in a user's file, and no leases in a stored configuration.
	NodeLeaseDurationSeconds *uint32 `json:"nodeLeaseDurationSeconds,omitempty"`
	// NodeStatusUpdateFrequencyMilliseconds is how often a node's status is written when leases are off.
	NodeStatusUpdateFrequencyMilliseconds int64 `json:"nodeStatusUpdateFrequencyMilliseconds,omitempty"`
	// KubeControllerManagerNodeMonitorPeriodMilliseconds is how often the controller manager checks nodes.
	KubeControllerManagerNodeMonitorPeriodMilliseconds int64 `json:"kubeControllerManagerNodeMonitorPeriodMilliseconds,omitempty"`
	// KubeControllerManagerNodeMonitorGracePeriodMilliseconds is how long a silent node stays Ready.
	KubeControllerManagerNodeMonitorGracePeriodMilliseconds int64 `json:"kubeControllerManagerNodeMonitorGracePeriodMilliseconds,omitempty"`

	// TTL is how long after its creation the cluster is removed. Zero is never.
	TTL metav1.Duration `json:"ttl,omitzero"`

	// Nodes is the number of nodes made with the cluster.
	Nodes uint32 `json:"nodes,omitempty"`
	// NodeStatusPeriod is how often a node's status is written when leases are on.
	NodeStatusPeriod metav1.Duration `json:"nodeStatusPeriod,omitzero"`

	// PodCIDR holds the pods' addresses: one range, or an IPv4 and an IPv6 range with a comma between.
	PodCIDR string `json:"podCIDR,omitempty"`
	// ServiceCIDR holds the Services' addresses, in the form of PodCIDR.
	ServiceCIDR string `json:"serviceCIDR,omitempty"`
	// NodeCIDR holds the nodes' addresses, in the form of PodCIDR.
	NodeCIDR string `json:"nodeCIDR,omitempty"`

	// KubeVersion constrains the API server's version, as in "v1.33.4", "1.33", "latest" or ">=1.31 <1.34".
	KubeVersion string `json:"kubeVersion,omitempty"`
	// EtcdVersion constrains etcd's version.
	EtcdVersion string `json:"etcdVersion,omitempty"`
	// ComponentVersions constrain single components, each as NAME=CONSTRAINT.
	ComponentVersions []string `json:"componentVersions,omitempty"`
	// AllowVersionSkew turns a broken skew rule into a warning.
	AllowVersionSkew bool `json:"allowVersionSkew,omitempty"`
	// BinaryDirs are searched for releases.
	BinaryDirs []string `json:"binaryDirs,omitempty"`

	// These name a component's program: a path, a URL, or ARCHIVE#member of either.
	EtcdBinary                  string `json:"etcdBinary,omitempty"`
	KubeApiserverBinary         string `json:"kubeApiserverBinary,omitempty"`
	KubeControllerManagerBinary string `json:"kubeControllerManagerBinary,omitempty"`
	KubeSchedulerBinary         string `json:"kubeSchedulerBinary,omitempty"`
	KwokControllerBinary        string `json:"kwokControllerBinary,omitempty"`
	KubectlBinary               string `json:"kubectlBinary,omitempty"`

	// These name an image to take a component's program from, as IMAGE or IMAGE#PATH.
	// A stored configuration holds each in the field of that program, after "image://".
	EtcdImage                  string `json:"etcdImage,omitempty"`
	KubeApiserverImage         string `json:"kubeApiserverImage,omitempty"`
	KubeControllerManagerImage string `json:"kubeControllerManagerImage,omitempty"`
	KubeSchedulerImage         string `json:"kubeSchedulerImage,omitempty"`
	KwokControllerImage        string `json:"kwokControllerImage,omitempty"`
	KubectlImage               string `json:"kubectlImage,omitempty"`
	PrometheusImage            string `json:"prometheusImage,omitempty"`

	// These give the image PREFIX/COMPONENT:VERSION to each of their components that has no image or program named.
	KubeImagePrefix       string `json:"kubeImagePrefix,omitempty"`
	EtcdImagePrefix       string `json:"etcdImagePrefix,omitempty"`
	PrometheusImagePrefix string `json:"prometheusImagePrefix,omitempty"`

	// EtcdBinaryTar is deprecated: set EtcdBinary to ARCHIVE#etcd.
	EtcdBinaryTar string `json:"etcdBinaryTar,omitempty"`

	// KubeBinaryPrefix and EtcdBinaryPrefix are mirrors of the release sites.
	KubeBinaryPrefix string `json:"kubeBinaryPrefix,omitempty"`
	EtcdBinaryPrefix string `json:"etcdBinaryPrefix,omitempty"`
	// CacheDir holds downloads. It defaults to "cache" in the work directory.
	CacheDir string `json:"cacheDir,omitempty"`
	// QuietPull hides the progress of downloads.
	QuietPull bool `json:"quietPull,omitempty"`

	// RunImages names the containers that really run, each as PATTERN or PATTERN=SOURCE. The first that matches an image counts.
	RunImages []string `json:"runImages,omitempty"`
	// MaxRunningPods is how many pods may have such containers at once.
	MaxRunningPods uint32 `json:"maxRunningPods,omitempty"`

	// Fidelity is "default", or "strict" to also do all that a kubelet does and that costs time or may hold a pod.
	Fidelity string `json:"fidelity,omitempty"`
	// FollowCommands takes a container's run time, exit code and log from reading its command.
	FollowCommands bool `json:"followCommands,omitempty"`
	// CheckReferences holds a pod until the ConfigMaps and Secrets that it needs exist.
	CheckReferences bool `json:"checkReferences,omitempty"`
	// PodEvents says which of a kubelet's events are recorded: "none", "warnings" or "all".
	PodEvents string `json:"podEvents,omitempty"`
	// PodSeed seeds the random delays and failures of pods.
	PodSeed int64 `json:"podSeed,omitempty"`
	// These four are on by default. Turn one off to test your own implementation of it.
	SimulateVolumes       *bool `json:"simulateVolumes,omitempty"`
	SimulateLoadBalancers *bool `json:"simulateLoadBalancers,omitempty"`
	SimulateMetrics       *bool `json:"simulateMetrics,omitempty"`
	SimulateLogs          *bool `json:"simulateLogs,omitempty"`

	// EnableMetricsServer is the same as metrics-server in Enable. A stored configuration uses this field.
	EnableMetricsServer bool `json:"enableMetricsServer,omitempty"`
	// PrometheusPort is the port of Prometheus, which asks for no credentials. Any but 0 enables that component.
	PrometheusPort uint32 `json:"prometheusPort,omitempty"`
	// PrometheusBinary is its program, in the forms of EtcdBinary. It wins over the next three.
	PrometheusBinary string `json:"prometheusBinary,omitempty"`
	// PrometheusBinaryTar is an archive that holds the program.
	PrometheusBinaryTar string `json:"prometheusBinaryTar,omitempty"`
	// PrometheusVersion is the release to download.
	PrometheusVersion string `json:"prometheusVersion,omitempty"`
	// PrometheusBinaryPrefix is a mirror of that release's directory.
	PrometheusBinaryPrefix string `json:"prometheusBinaryPrefix,omitempty"`

	// ForwardAllow lists the IP addresses, ranges and host names that a Service may be forwarded to besides loopback.
	ForwardAllow []string `json:"forwardAllow,omitempty"`
	// UnservedWebhooks is the outcome of a call to an admission webhook that no program serves: "fail" or "skip".
	UnservedWebhooks string `json:"unservedWebhooks,omitempty"`

	// EnableCRDs names the kinds of kwok that are installed and read from the API instead of files.
	EnableCRDs []string `json:"enableCRDs,omitempty"`
	// Stages says what the Stages of a kind do to its built-in behaviour: "replace" or "overlay".
	Stages string `json:"stages,omitempty"`

	// These choose the release of each add-on, its image as PREFIX/NAME:VERSION or in full, and the paths or URLs of its manifests.
	SchedulerPluginsVersion            string   `json:"schedulerPluginsVersion,omitempty"`
	SchedulerPluginsImagePrefix        string   `json:"schedulerPluginsImagePrefix,omitempty"`
	SchedulerPluginsControllerImage    string   `json:"schedulerPluginsControllerImage,omitempty"`
	SchedulerPluginsSchedulerImage     string   `json:"schedulerPluginsSchedulerImage,omitempty"`
	SchedulerPluginsManifests          []string `json:"schedulerPluginsManifests,omitempty"`
	NodeReadinessControllerVersion     string   `json:"nodeReadinessControllerVersion,omitempty"`
	NodeReadinessControllerImagePrefix string   `json:"nodeReadinessControllerImagePrefix,omitempty"`
	NodeReadinessControllerImage       string   `json:"nodeReadinessControllerImage,omitempty"`
	NodeReadinessControllerManifests   []string `json:"nodeReadinessControllerManifests,omitempty"`
	DeschedulerVersion                 string   `json:"deschedulerVersion,omitempty"`
	DeschedulerImagePrefix             string   `json:"deschedulerImagePrefix,omitempty"`
	DeschedulerImage                   string   `json:"deschedulerImage,omitempty"`
	DeschedulerManifests               []string `json:"deschedulerManifests,omitempty"`
	JobSetVersion                      string   `json:"jobsetVersion,omitempty"`
	JobSetImagePrefix                  string   `json:"jobsetImagePrefix,omitempty"`
	JobSetImage                        string   `json:"jobsetImage,omitempty"`
	JobSetManifests                    []string `json:"jobsetManifests,omitempty"`
	LWSVersion                         string   `json:"lwsVersion,omitempty"`
	LWSImagePrefix                     string   `json:"lwsImagePrefix,omitempty"`
	LWSImage                           string   `json:"lwsImage,omitempty"`
	LWSManifests                       []string `json:"lwsManifests,omitempty"`
	KueueVersion                       string   `json:"kueueVersion,omitempty"`
	KueueImagePrefix                   string   `json:"kueueImagePrefix,omitempty"`
	KueueImage                         string   `json:"kueueImage,omitempty"`
	KueueManifests                     []string `json:"kueueManifests,omitempty"`

	// Apply lists manifests, kustomizations and Helm charts, in the order in which they are applied. A chart is CHART[,KEY=VALUE]...
	Apply []string `json:"apply,omitempty"`
	// HelmBinary is the program that installs charts, in the forms of EtcdBinary. The default is the helm on the PATH, or else a download.
	HelmBinary string `json:"helmBinary,omitempty"`
	// HelmBinaryPrefix is a mirror of the directory that Helm is downloaded from.
	HelmBinaryPrefix string `json:"helmBinaryPrefix,omitempty"`
	// FromSnapshot is a snapshot, in either format, whose objects the cluster begins with.
	FromSnapshot string `json:"fromSnapshot,omitempty"`
}
