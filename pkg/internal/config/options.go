package config

import (
	"math"

	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config/flaggroup"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// Option declares one setting: its names, default, help and check. Its type is that of its field in v1alpha1.KwokctlOptions.
type Option struct {
	Field    string // key under "options"
	Flag     string // without dashes; empty if there is none
	Variable string // without the KWOK_ prefix; empty if there is none
	// Default is written as a user would type it.
	Default string
	// Follows is the field whose value, after files and variables are read, replaces the default.
	Follows string
	// Help describes the flag. A word in backquotes names its value.
	Help string
	// Group is the heading of the flag in --help.
	Group flaggroup.Group
	// Replacement marks the option as deprecated, and says what to use.
	Replacement string
	// Component is the one that must run for the option to have an effect.
	Component string
	// Enables says that setting the option turns that component on.
	Enables bool
	// Check validates the value, or each item of a list, as text.
	Check func(string) error
	// IsPort marks a port: 0 picks a free one, and no two may be equal.
	IsPort bool
	// IsFile marks the path of a file, which is made absolute and must exist.
	IsFile bool
	// IsPath marks paths, which are made absolute unless they are URLs.
	IsPath bool
	// Unsplit marks a list whose flag is repeated, as its items may hold commas. Its variable is still split at commas.
	Unsplit bool
	// ChoosesPrograms marks the options that `upgrade cluster` takes as well.
	ChoosesPrograms bool
	// InKwok marks the options that the program kwok has as flags too.
	InKwok bool
	// KwokDefault and KwokHelp, unless empty, replace Default and Help there.
	KwokDefault, KwokHelp string
}

// Limit is the maximum of a number whose type would allow more, and otherwise 0.
func (o Option) Limit() int {
	switch {
	case o.IsPort:
		return math.MaxUint16
	case o.Field == "nodes":
		return MaxNodes
	}
	return 0
}

// VariablePrefix starts the name of each option's environment variable.
const VariablePrefix = "KWOK_"

const (
	programForms = ": a path, a URL, or ARCHIVE#member of either"
	imageForms   = "; IMAGE#PATH names the program in it"
)

// Options lists the supported options, in the order of the manual. To add one, add its field to
// v1alpha1.KwokctlOptions and its row here. Package load then fills the field from flag, variable and file.
// Package plan reads it from there, and so does SimulatorSettings below.
func Options() []Option {
	return append([]Option{
		{Field: "nodes", Flag: "nodes", Variable: "NODES", Check: checkNodes,
			Group: flaggroup.Common, Help: "Create this `number` of nodes"},
		{Field: "runtime", Flag: "runtime", Variable: "RUNTIME", Default: Embedded, Check: checkRuntime,
			Group: flaggroup.Common, Help: "The `runtime`: embedded; binary for upstream's unmodified programs as child processes; docker, podman or nerdctl for one container"},
		{Field: "runtimes"},
		{Field: "clock", Flag: "clock", Variable: "CLOCK", Default: RealClock, Check: checkClock,
			Group: flaggroup.Simulation, Help: "The cluster's `clock`: real, or virtual for one that 'clock advance' runs ahead, hours in seconds"},
		{Field: "network", Flag: "network", Variable: "NETWORK", Check: checkNetwork,
			Group: flaggroup.Network, Help: "The `name` of a network for the cluster's container to join; others on it reach the API at kwok-NAME"},
		{Field: "apply", Flag: "apply", Unsplit: true,
			Group: flaggroup.Common, Help: "Apply the manifests or kustomization at this `path`, or a Helm chart, as CHART[,name=NAME][,namespace=NAME][,values=FILE][,set=KEY=VALUE]; repeatable"},
		{Field: "helmBinary", Flag: "helm-binary", Variable: "HELM_BINARY", IsPath: true,
			Group: flaggroup.Versions, Help: "The `program` that installs charts" + programForms + " (default: helm on the PATH, or a download)"},
		{Field: "helmBinaryPrefix", Variable: "HELM_BINARY_PREFIX", IsPath: true},
		{Field: "fromSnapshot", Flag: "from-snapshot", IsFile: true,
			Group: flaggroup.Common, Help: "Begin with the objects of the snapshot in this `file`, in either format"},
		{Field: "ttl", Flag: "ttl", Variable: "TTL", Check: checkTTL,
			Group: flaggroup.General, Help: "Remove the cluster this `duration` after it is ready, as in 30m (default: never)"},

		{Field: "kubeVersion", Flag: KubeVersionFlag, Variable: "KUBE_VERSION", ChoosesPrograms: true, Check: checkVersionOf(skew.KubeApiserver),
			Group: flaggroup.Common, Help: "Kubernetes `version`: v1.33.4, 1.33, latest or a constraint such as '>=1.31 <1.34' (default: the linked one)"},
		{Field: "etcdVersion", Variable: "ETCD_VERSION", ChoosesPrograms: true, Check: checkVersionOf(skew.Etcd)},
		{Field: "componentVersions", Flag: "component-version", ChoosesPrograms: true, Unsplit: true, Check: checkComponentVersion,
			Group: flaggroup.Versions, Help: "Version of one component, as `name=constraint`; oldest and newest pick the edge of what is allowed; repeatable"},
		{Field: "allowVersionSkew", Flag: "allow-version-skew", Variable: "ALLOW_VERSION_SKEW", ChoosesPrograms: true,
			Group: flaggroup.Versions, Help: "Only warn of versions that break the skew policy",
			InKwok: true, KwokHelp: "Let a fleet have a kubelet version that breaks the skew policy"},
		{Field: "binaryDirs", Flag: "binary-dir", ChoosesPrograms: true, IsPath: true, Unsplit: true,
			Group: flaggroup.Versions, Help: "A `directory` to search for releases; repeatable"},
		{Field: "etcdBinary", Flag: "etcd-binary", Variable: "ETCD_BINARY", ChoosesPrograms: true, IsPath: true,
			Group: flaggroup.Versions, Help: "The `program` to run as etcd" + programForms},
		{Field: "kubeApiserverBinary", Flag: "kube-apiserver-binary", Variable: "KUBE_APISERVER_BINARY", ChoosesPrograms: true, IsPath: true,
			Group: flaggroup.Versions, Help: "The `program` to run as the API server" + programForms},
		{Field: "kubeControllerManagerBinary", Flag: "kube-controller-manager-binary", Variable: "KUBE_CONTROLLER_MANAGER_BINARY",
			ChoosesPrograms: true, IsPath: true, Component: componentname.KubeControllerManager, Group: flaggroup.Versions, Help: "The `program` to run as the controller manager" + programForms},
		{Field: "kubeSchedulerBinary", Flag: "kube-scheduler-binary", Variable: "KUBE_SCHEDULER_BINARY",
			ChoosesPrograms: true, IsPath: true, Component: componentname.KubeScheduler, Group: flaggroup.Versions, Help: "The `program` to run as the scheduler" + programForms},
		{Field: "kwokControllerBinary", Flag: "kwok-controller-binary", Variable: "CONTROLLER_BINARY", IsPath: true,
			Component: componentname.KwokController, Group: flaggroup.Compatibility, Help: "The `program` kwok, ours or kubernetes-sigs/kwok's, to run in place of the built-in simulator" + programForms},
		{Field: "kubectlBinary", Variable: "KUBECTL_BINARY", ChoosesPrograms: true, IsPath: true},
		{Field: "kubeBinaryPrefix", Variable: "KUBE_BINARY_PREFIX", ChoosesPrograms: true, IsPath: true},
		{Field: "etcdBinaryPrefix", Variable: "ETCD_BINARY_PREFIX", ChoosesPrograms: true, IsPath: true},
		{Field: "etcdImage", Flag: "etcd-image", Variable: "ETCD_IMAGE", ChoosesPrograms: true, Check: CheckImage,
			Group: flaggroup.Versions, Help: "The `image` to take etcd from" + imageForms},
		{Field: "kubeApiserverImage", Flag: "kube-apiserver-image", Variable: "KUBE_APISERVER_IMAGE", ChoosesPrograms: true, Check: CheckImage,
			Group: flaggroup.Versions, Help: "The `image` to take the API server from" + imageForms},
		{Field: "kubeControllerManagerImage", Flag: "kube-controller-manager-image", Variable: "KUBE_CONTROLLER_MANAGER_IMAGE", ChoosesPrograms: true,
			Check: CheckImage, Component: componentname.KubeControllerManager, Group: flaggroup.Versions, Help: "The `image` to take the controller manager from" + imageForms},
		{Field: "kubeSchedulerImage", Flag: "kube-scheduler-image", Variable: "KUBE_SCHEDULER_IMAGE", ChoosesPrograms: true,
			Check: CheckImage, Component: componentname.KubeScheduler, Group: flaggroup.Versions, Help: "The `image` to take the scheduler from" + imageForms},
		{Field: "kwokControllerImage", Flag: "kwok-controller-image", Variable: "CONTROLLER_IMAGE", Check: CheckImage,
			Component: componentname.KwokController, Group: flaggroup.Compatibility, Help: "The `image` to take the program kwok from" + imageForms},
		{Field: "kubectlImage", Variable: "KUBECTL_IMAGE", ChoosesPrograms: true, Check: CheckImage},
		{Field: "kubeImagePrefix", Variable: "KUBE_IMAGE_PREFIX", ChoosesPrograms: true, Check: checkImagePrefix},
		{Field: "etcdImagePrefix", Variable: "ETCD_IMAGE_PREFIX", ChoosesPrograms: true, Check: checkImagePrefix},
		{Field: "cacheDir", Variable: "CACHE_DIR", ChoosesPrograms: true, IsPath: true},
		{Field: "quietPull", Flag: "quiet-pull", Variable: "QUIET_PULL", ChoosesPrograms: true,
			Group: flaggroup.Compatibility, Help: "Show no progress of downloads"},

		{Field: "components", Flag: "components", Default: "etcd,kube-apiserver,kube-controller-manager,kube-scheduler,kwok-controller",
			Check: checkAddable, Group: flaggroup.ControlPlane, Help: "The `names` of the components to run"},
		{Field: "enable", Flag: "enable", Check: checkAddable,
			Group: flaggroup.ControlPlane, Help: "The `names` of components to add to --components, and of add-ons such as kueue"},
		{Field: "disable", Flag: "disable", Check: checkRemovable,
			Group: flaggroup.ControlPlane, Help: "The `names` of components to leave out; wins over --enable"},
		{Field: "disableKubeScheduler", Flag: "disable-kube-scheduler", Variable: "DISABLE_KUBE_SCHEDULER",
			Replacement: "--disable " + componentname.KubeScheduler},
		{Field: "disableKubeControllerManager", Flag: "disable-kube-controller-manager", Variable: "DISABLE_KUBE_CONTROLLER_MANAGER",
			Replacement: "--disable " + componentname.KubeControllerManager},
		{Field: "etcdBinaryTar", Flag: "etcd-binary-tar", Variable: "ETCD_BINARY_TAR", ChoosesPrograms: true, IsPath: true,
			Replacement: "--etcd-binary ARCHIVE#etcd"},

		{Field: "bindAddress", Default: "127.0.0.1", Check: checkAddress},
		{Field: "kubeApiserverBindAddress", Flag: "kube-apiserver-bind-address", Variable: "KUBE_APISERVER_BIND_ADDRESS",
			Default: "127.0.0.1", Follows: "bindAddress", Check: checkAddress,
			Group: flaggroup.Network, Help: "IP `address` that the API server listens on; 0.0.0.0 opens it to containers and other hosts"},
		{Field: "kubeApiserverCertSANs", Flag: "cert-san", Check: checkSAN,
			Group: flaggroup.Network, Help: "Further host `name` or IP address for the API server's certificate; repeatable"},
		{Field: "kubeApiserverPort", Flag: "kube-apiserver-port", Variable: "KUBE_APISERVER_PORT", IsPort: true,
			Group: flaggroup.Network, Help: "The `port` of the API server (default: a free one)"},
		{Field: "kubeApiserverInsecurePort", Flag: "kube-apiserver-insecure-port", Variable: "KUBE_APISERVER_INSECURE_PORT", IsPort: true, Enables: true,
			Component: componentname.InsecureProxy, Group: flaggroup.Network, Help: "A `port` that serves the API over plain HTTP, with an administrator's rights and no authentication"},
		{Field: "insecureKubeconfig", Component: componentname.InsecureProxy},
		{Field: "etcdPort", Flag: "etcd-port", Variable: "ETCD_PORT", IsPort: true,
			Group: flaggroup.Network, Help: "The `port` of etcd (default: a free one)"},
		{Field: "etcdPeerPort", IsPort: true},
		{Field: "kubeControllerManagerPort", Flag: "kube-controller-manager-port", Variable: "KUBE_CONTROLLER_MANAGER_PORT", IsPort: true,
			Component: componentname.KubeControllerManager, Group: flaggroup.Network, Help: "The `port` of the controller manager (default: a free one)"},
		{Field: "kubeSchedulerPort", Flag: "kube-scheduler-port", Variable: "KUBE_SCHEDULER_PORT", IsPort: true,
			Component: componentname.KubeScheduler, Group: flaggroup.Network, Help: "The `port` of the scheduler (default: a free one)"},
		{Field: "kwokControllerPort", Flag: "controller-port", Variable: "CONTROLLER_PORT", IsPort: true,
			Component: componentname.KwokController, Group: flaggroup.Network, Help: "The `port` of kwok-controller (default: a free one)"},

		{Field: "securePort", Flag: "secure-port", Variable: "SECURE_PORT", Default: "true", Check: checkSecurePort,
			Group: flaggroup.Compatibility, Help: "Serve the API over TLS; cannot be turned off"},
		{Field: "kubeAuthorization", Flag: "kube-authorization", Variable: "KUBE_AUTHORIZATION", Default: "true",
			Group: flaggroup.ControlPlane, Help: "Use Node and RBAC authorization; false allows every authenticated request"},
		{Field: "kubeAdmission", Flag: "kube-admission", Variable: "KUBE_ADMISSION", Default: "true", Follows: "kubeAuthorization",
			Group: flaggroup.ControlPlane, Help: "Run the default admission plugins"},
		{Field: "kubeFeatureGates", Flag: "kube-feature-gates", Variable: "KUBE_FEATURE_GATES", Check: checkFeatureGates,
			Group: flaggroup.ControlPlane, Help: "Feature `gates` of the control plane, as in A=true,B=false"},
		{Field: "kubeRuntimeConfig", Flag: "kube-runtime-config", Variable: "KUBE_RUNTIME_CONFIG", Check: checkRuntimeConfig,
			Group: flaggroup.ControlPlane, Help: "The `APIs` to turn on or off, as in api/beta=true"},
		{Field: "kubeAuditPolicy", Flag: "kube-audit-policy", Variable: "KUBE_AUDIT_POLICY", IsFile: true,
			Group: flaggroup.ControlPlane, Help: "Audit policy `file`; turns the audit log on"},
		{Field: "kubeSchedulerConfig", Flag: "kube-scheduler-config", IsFile: true, Component: componentname.KubeScheduler,
			Group: flaggroup.ControlPlane, Help: "KubeSchedulerConfiguration `file`"},
		{Field: "explainScheduling", Flag: "explain-scheduling", Variable: "EXPLAIN_SCHEDULING", Component: componentname.KubeScheduler,
			Group: flaggroup.ControlPlane, Help: "Record the scheduler's decisions for 'explain pod'; slows scheduling, and keeps up to 128 MiB"},
		{Field: "fastPaths", Flag: "fast-paths", Variable: "FAST_PATHS", Default: "true",
			Group: flaggroup.ControlPlane, Help: "Use in-process calls and caches to speed up the embedded control plane"},
		{Field: "disableQPSLimits", Flag: "disable-qps-limits",
			Group: flaggroup.ControlPlane, Help: "Lift the control plane's limits on request rates"},
		{Field: "etcdPrefix", Flag: "etcd-prefix", Default: "/registry",
			Group: flaggroup.ControlPlane, Help: "The `prefix` of the API server's keys in etcd"},
		{Field: "etcdQuotaBackendSize", Flag: "etcd-quota-backend-size", Default: "8Gi", Check: checkQuota,
			Group: flaggroup.ControlPlane, Help: "Maximum `size` of etcd's database"},
		{Field: "unsafeNoFsync", Flag: "unsafe-no-fsync", Variable: "UNSAFE_NO_FSYNC",
			Group: flaggroup.ControlPlane, Help: "Let etcd skip fsync, as run does: writes are faster, but a crash of the machine may destroy the data"},

		{Field: "heartbeatFactor", Flag: "heartbeat-factor", Default: "5", Check: checkFactor,
			Group: flaggroup.Compatibility, Help: "The `factor` on the lease duration. If it is given, also on the periods of node monitoring, which are otherwise upstream's"},
		{Field: "nodeLeaseDurationSeconds", Flag: "node-lease-duration-seconds", Default: "40",
			Group: flaggroup.Compatibility, Help: "The `seconds` that a node's Lease lasts, before --heartbeat-factor; 0 turns leases off"},
		{Field: "nodeStatusUpdateFrequencyMilliseconds", Default: "10000", Check: checkNotNegative},
		{Field: "kubeControllerManagerNodeMonitorPeriodMilliseconds", Default: "5000", Check: checkNotNegative},
		{Field: "kubeControllerManagerNodeMonitorGracePeriodMilliseconds", Default: "40000", Check: checkNotNegative},
		{Field: "nodeStatusPeriod", Flag: "node-status-period", Variable: "NODE_STATUS_PERIOD", Default: "10m", Check: checkPeriod,
			Component: componentname.KwokController, Group: flaggroup.Simulation, Help: "The `period` at which each node's status is written again while leases are on", InKwok: true},

		{Field: "runImages", Flag: "run-image", Variable: "RUN_IMAGE", Unsplit: true, Check: checkRunImage, Group: flaggroup.Common,
			Help: "Really run the containers whose image matches, as `pattern[=source]`; a source is a program, a directory, an archive or another image; repeatable"},
		{Field: "maxRunningPods", Flag: "max-running-pods", Variable: "MAX_RUNNING_PODS", Default: "100", Check: checkMaxRunningPods,
			Group: flaggroup.Simulation, Help: "The `number` of pods that --run-image runs at once; further pods wait"},

		{Field: "fidelity", Flag: "fidelity", Variable: "FIDELITY", Default: "default", Check: checkFidelity, Component: componentname.KwokController,
			Group: flaggroup.Simulation, Help: "The `level` of likeness to a kubelet: default, or strict, which adds probe timing, references, all events, attached volumes, OOM kills and evictions", InKwok: true},
		{Field: "followCommands", Flag: "follow-commands", Variable: "FOLLOW_COMMANDS", Component: componentname.KwokController,
			Group: flaggroup.Simulation, Help: "Take each container's run time, exit code and log from reading its command; nothing is run", InKwok: true},
		{Field: "checkReferences", Flag: "check-references", Variable: "CHECK_REFERENCES", Component: componentname.KwokController,
			Group: flaggroup.Simulation, Help: "Hold a pod until the ConfigMaps and Secrets that it needs exist", InKwok: true},
		{Field: "podEvents", Flag: "pod-events", Variable: "POD_EVENTS", Default: "warnings", Check: checkPodEvents, Component: componentname.KwokController,
			Group: flaggroup.Simulation, Help: "The `events` of a kubelet to record: none, warnings or all", InKwok: true},
		{Field: "podSeed", Flag: "pod-seed", Variable: "POD_SEED", Component: componentname.KwokController,
			Group: flaggroup.Simulation, Help: "The `seed` of pods' random delays and failures", InKwok: true},
		// The program kwok has these three off, as they affect more than the managed nodes.
		{Field: "simulateVolumes", Flag: "simulate-volumes", Variable: "SIMULATE_VOLUMES", Default: "true",
			Group: flaggroup.Simulation, Help: "Provide a default StorageClass and its provisioner",
			InKwok: true, KwokDefault: "false"},
		{Field: "simulateLoadBalancers", Flag: "simulate-load-balancers", Variable: "SIMULATE_LOAD_BALANCERS", Default: "true",
			Group: flaggroup.Simulation, Help: "Give LoadBalancer Services an address",
			InKwok: true, KwokDefault: "false"},
		{Field: "simulateMetrics", Flag: "simulate-metrics", Variable: "SIMULATE_METRICS", Default: "true",
			Group: flaggroup.Simulation, Help: "Serve the metrics.k8s.io API",
			InKwok: true, KwokDefault: "false"},
		{Field: "simulateLogs", Flag: "simulate-logs", Variable: "SIMULATE_LOGS", Default: "true",
			Group: flaggroup.Simulation, Help: "Answer kubectl logs", InKwok: true},

		{Field: "enableCRDs", Flag: "enable-crds", Check: CheckKwokKind, Component: componentname.KwokController,
			Group: flaggroup.Compatibility, Help: "The `kinds` of kwok, such as Stage, to install and read from the API instead of files"},
		{Field: "stages", Flag: "stages", Variable: "STAGES", Default: replaceStages, Check: checkStagesMode, Component: componentname.KwokController,
			Group: flaggroup.Simulation, Help: "The `mode` of Stages: replace a kind's built-in behaviour, or overlay it, which leaves to it what no stage matches", InKwok: true},

		{Field: "enableMetricsServer", Flag: "enable-metrics-server", Replacement: "--enable " + componentname.MetricsServer},
		{Field: "prometheusPort", Flag: "prometheus-port", Variable: "PROMETHEUS_PORT", IsPort: true, Enables: true, Component: componentname.Prometheus,
			Group: flaggroup.Network, Help: "Run Prometheus on this loopback `port`, which asks for no credentials"},
		{Field: "prometheusBinary", Flag: "prometheus-binary", Variable: "PROMETHEUS_BINARY", IsPath: true, Component: componentname.Prometheus,
			Group: flaggroup.Versions, Help: "The `program` to run as Prometheus" + programForms},
		{Field: "prometheusBinaryTar", Flag: "prometheus-binary-tar", Variable: "PROMETHEUS_BINARY_TAR", IsPath: true, Component: componentname.Prometheus,
			Replacement: "--prometheus-binary ARCHIVE#prometheus"},
		{Field: "prometheusVersion", Variable: "PROMETHEUS_VERSION", Check: checkPrometheusVersion, Component: componentname.Prometheus},
		{Field: "prometheusBinaryPrefix", Variable: "PROMETHEUS_BINARY_PREFIX", IsPath: true, Component: componentname.Prometheus},
		{Field: "prometheusImage", Flag: "prometheus-image", Variable: "PROMETHEUS_IMAGE", Check: CheckImage, Component: componentname.Prometheus,
			Group: flaggroup.Versions, Help: "The `image` to take Prometheus from" + imageForms},
		{Field: "prometheusImagePrefix", Variable: "PROMETHEUS_IMAGE_PREFIX", Check: checkImagePrefix, Component: componentname.Prometheus},

		{Field: "forwardAllow", Flag: "forward-allow", Variable: "FORWARD_ALLOW", Check: checkForwardAllow,
			Group: flaggroup.Network, Help: "IP address, range or name of a `host` that kwokctl.dev/forward-to may name besides loopback, which running pods reach only if it is listed too; repeatable",
			InKwok: true, KwokHelp: "IP address, range or name of a `host` that a PortForward from the API may name besides loopback; repeatable"},
		{Field: "unservedWebhooks", Flag: "unserved-webhooks", Variable: "UNSERVED_WEBHOOKS", Default: "fail", Check: checkUnservedWebhooks,
			Group: flaggroup.ControlPlane, Help: "The `outcome` of a call to an admission webhook or aggregated API that no program serves: fail or skip"},

		{Field: "podCIDR", Flag: "pod-cidr", Variable: "POD_CIDR", Default: "10.0.0.0/9", Check: CheckCIDRs,
			Group: flaggroup.Network, Help: "Address `range` of pods; or an IPv4 and an IPv6 range, with a comma between"},
		{Field: "serviceCIDR", Flag: "service-cidr", Variable: "SERVICE_CIDR", Default: "10.128.0.0/16", Check: CheckCIDRs,
			Group: flaggroup.Network, Help: "Address `range` of Services, in the form of --pod-cidr"},
		{Field: "nodeCIDR", Flag: "node-cidr", Variable: "NODE_CIDR", Default: "100.64.0.0/10", Check: CheckCIDRs,
			Group: flaggroup.Network, Help: "Address `range` of nodes, in the form of --pod-cidr",
			InKwok: true, KwokHelp: "Address `range` of nodes without --node-ip, in the form of --cidr"},
	}, addOnOptions()...)
}

// SimulatorSettings maps the options that kwokctl and the program kwok share to the simulator's settings.
func SimulatorSettings(o v1alpha1.KwokctlOptions) simconfig.Settings {
	return simconfig.Settings{
		KubeletPort:      10250, // Nodes publish the usual port even where nothing listens on it.
		StatusPeriod:     o.NodeStatusPeriod.Duration,
		AllowVersionSkew: o.AllowVersionSkew,
		FollowCommands:   o.FollowCommands,
		CheckReferences:  o.CheckReferences,
		PodEvents:        o.PodEvents,
		Strict:           o.Fidelity == StrictFidelity,
		PodSeed:          o.PodSeed,
		Volumes:          ptr.Deref(o.SimulateVolumes, false),
		LoadBalancers:    ptr.Deref(o.SimulateLoadBalancers, false),
		OverlayStages:    o.Stages == OverlayStages,
	}
}
