package config

import (
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// option is one setting, under each of its names. Its type is that of its field in v1alpha1.KwokctlOptions.
type option struct {
	field    string // key under "options"
	flag     string // without dashes; empty if there is none
	variable string // without the KWOK_ prefix; empty if there is none
	// byDefault is the default, as a user would type it.
	byDefault string
	// follows is the field whose value, as files and variables leave it, replaces the default.
	follows string
	// help describes the flag. A word in backquotes names its value.
	help string
	// replacement marks the option as deprecated, and says what to use.
	replacement string
	// component is the one that must run for the option to have an effect.
	component string
	// check refuses an impossible value, or item of a list, given as text.
	check func(string) error
	// isPort marks a port: 0 picks a free one, and no two may be equal.
	isPort bool
	// isFile marks the path of a file, which is made absolute and must exist.
	isFile bool
	// isPath marks paths, which are made absolute unless they are URLs.
	isPath bool
	// unsplit marks a list whose flag is repeated, as its items may hold commas.
	unsplit bool
	// choosesPrograms marks the options that commands other than create take as well.
	choosesPrograms bool
}

const (
	variablePrefix = "KWOK_"
	programForms   = ": a path, a URL, or ARCHIVE#member of either"
)

// options lists the settings that work, in the order of the manual.
// To add one, add its field to v1alpha1.KwokctlOptions and move its row here from unsupportedOptions.
func options() []option {
	return []option{
		{field: "nodes", flag: "nodes", variable: "NODES", check: checkNodes,
			help: "Create this `number` of nodes"},
		{field: "runtime", flag: "runtime", variable: "RUNTIME", byDefault: Embedded, check: checkRuntime,
			help: "The `runtime`: embedded; binary for upstream's unmodified programs as child processes; docker, podman or nerdctl for one container"},
		{field: "runtimes"},
		{field: "network", flag: "network", variable: "NETWORK", check: checkNetwork,
			help: "The `name` of a network for the cluster's container to join; others on it reach the API at kwok-NAME"},
		{field: "apply", flag: "apply", isPath: true, unsplit: true,
			help: "Manifest file, directory or kustomization at this `path`, to apply before the scheduler starts; repeatable"},
		{field: "fromSnapshot", flag: "from-snapshot", isFile: true,
			help: "Begin with the objects of the snapshot in this `file`, in either format"},
		{field: "ttl", flag: "ttl", variable: "TTL", check: checkTTL,
			help: "Remove the cluster this `duration` after it is ready, as in 30m (default: never)"},

		{field: "kubeVersion", flag: KubeVersionFlag, variable: "KUBE_VERSION", choosesPrograms: true, check: checkVersionOf(skew.KubeApiserver),
			help: "Kubernetes `version`: v1.33.4, 1.33, latest or a constraint such as '>=1.31 <1.34' (default: the linked one)"},
		{field: "etcdVersion", variable: "ETCD_VERSION", choosesPrograms: true, check: checkVersionOf(skew.Etcd)},
		{field: "componentVersions", flag: "component-version", choosesPrograms: true, unsplit: true, check: checkComponentVersion,
			help: "Version of one component, as `name=constraint`; oldest and newest pick the edge of what is allowed; repeatable"},
		{field: "allowVersionSkew", flag: "allow-version-skew", variable: "ALLOW_VERSION_SKEW", choosesPrograms: true,
			help: "Only warn of versions that break the skew policy"},
		{field: "binaryDirs", flag: "binary-dir", choosesPrograms: true, isPath: true, unsplit: true,
			help: "A `directory` to search for releases; repeatable"},
		{field: "etcdBinary", flag: "etcd-binary", variable: "ETCD_BINARY", choosesPrograms: true, isPath: true,
			help: "The `program` to run as etcd" + programForms},
		{field: "kubeApiserverBinary", flag: "kube-apiserver-binary", variable: "KUBE_APISERVER_BINARY", choosesPrograms: true, isPath: true,
			help: "The `program` to run as the API server" + programForms},
		{field: "kubeControllerManagerBinary", flag: "kube-controller-manager-binary", variable: "KUBE_CONTROLLER_MANAGER_BINARY",
			choosesPrograms: true, isPath: true, component: componentname.KubeControllerManager, help: "The `program` to run as the controller manager" + programForms},
		{field: "kubeSchedulerBinary", flag: "kube-scheduler-binary", variable: "KUBE_SCHEDULER_BINARY",
			choosesPrograms: true, isPath: true, component: componentname.KubeScheduler, help: "The `program` to run as the scheduler" + programForms},
		{field: "kwokControllerBinary", flag: "kwok-controller-binary", variable: "CONTROLLER_BINARY", isPath: true,
			component: componentname.KwokController, help: "The `program` kwok, ours or kubernetes-sigs/kwok's, to run in place of the built-in simulator" + programForms},
		{field: "kubectlBinary", variable: "KUBECTL_BINARY", choosesPrograms: true, isPath: true},
		{field: "kubeBinaryPrefix", variable: "KUBE_BINARY_PREFIX", choosesPrograms: true, isPath: true},
		{field: "etcdBinaryPrefix", variable: "ETCD_BINARY_PREFIX", choosesPrograms: true, isPath: true},
		{field: "etcdImage", flag: "etcd-image", variable: "ETCD_IMAGE", choosesPrograms: true, check: checkImage,
			help: "The `image` to take etcd from" + imageForms},
		{field: "kubeApiserverImage", flag: "kube-apiserver-image", variable: "KUBE_APISERVER_IMAGE", choosesPrograms: true, check: checkImage,
			help: "The `image` to take the API server from" + imageForms},
		{field: "kubeControllerManagerImage", flag: "kube-controller-manager-image", variable: "KUBE_CONTROLLER_MANAGER_IMAGE", choosesPrograms: true,
			check: checkImage, component: componentname.KubeControllerManager, help: "The `image` to take the controller manager from" + imageForms},
		{field: "kubeSchedulerImage", flag: "kube-scheduler-image", variable: "KUBE_SCHEDULER_IMAGE", choosesPrograms: true,
			check: checkImage, component: componentname.KubeScheduler, help: "The `image` to take the scheduler from" + imageForms},
		{field: "kwokControllerImage", flag: "kwok-controller-image", variable: "CONTROLLER_IMAGE", check: checkImage,
			component: componentname.KwokController, help: "The `image` to take the program kwok from" + imageForms},
		{field: "kubectlImage", variable: "KUBECTL_IMAGE", choosesPrograms: true, check: checkImage},
		{field: "kubeImagePrefix", variable: "KUBE_IMAGE_PREFIX", choosesPrograms: true, check: checkImagePrefix},
		{field: "etcdImagePrefix", variable: "ETCD_IMAGE_PREFIX", choosesPrograms: true, check: checkImagePrefix},
		{field: "cacheDir", variable: "CACHE_DIR", choosesPrograms: true, isPath: true},
		{field: "quietPull", flag: "quiet-pull", variable: "QUIET_PULL", choosesPrograms: true,
			help: "Show no progress of downloads"},

		{field: "components", flag: "components", byDefault: "etcd,kube-apiserver,kube-controller-manager,kube-scheduler,kwok-controller",
			check: checkAddable, help: "The `names` of the components to run"},
		{field: "enable", flag: "enable", check: checkAddable,
			help: "The `names` of components to add to --components"},
		{field: "disable", flag: "disable", check: checkRemovable,
			help: "The `names` of components to leave out; wins over --enable"},
		{field: "disableKubeScheduler", flag: "disable-kube-scheduler", variable: "DISABLE_KUBE_SCHEDULER",
			replacement: "--disable " + componentname.KubeScheduler},
		{field: "disableKubeControllerManager", flag: "disable-kube-controller-manager", variable: "DISABLE_KUBE_CONTROLLER_MANAGER",
			replacement: "--disable " + componentname.KubeControllerManager},
		{field: "etcdBinaryTar", flag: "etcd-binary-tar", variable: "ETCD_BINARY_TAR", choosesPrograms: true, isPath: true,
			replacement: "--etcd-binary ARCHIVE#etcd"},

		{field: "bindAddress", byDefault: "127.0.0.1", check: checkAddress},
		{field: "kubeApiserverBindAddress", flag: "kube-apiserver-bind-address", variable: "KUBE_APISERVER_BIND_ADDRESS",
			byDefault: "127.0.0.1", follows: "bindAddress", check: checkAddress,
			help: "IP `address` that the API server listens on; 0.0.0.0 opens it to containers and other hosts"},
		{field: "kubeApiserverCertSANs", flag: "cert-san", check: checkSAN,
			help: "Further host `name` or IP address for the API server's certificate; repeatable"},
		{field: "kubeApiserverPort", flag: "kube-apiserver-port", variable: "KUBE_APISERVER_PORT", isPort: true,
			help: "The `port` of the API server (default: a free one)"},
		{field: "kubeApiserverInsecurePort", flag: "kube-apiserver-insecure-port", variable: "KUBE_APISERVER_INSECURE_PORT", isPort: true,
			component: componentname.InsecureProxy, help: "A `port` that serves the API over plain HTTP, with an administrator's rights and no authentication"},
		{field: "insecureKubeconfig", component: componentname.InsecureProxy},
		{field: "etcdPort", flag: "etcd-port", variable: "ETCD_PORT", isPort: true,
			help: "The `port` of etcd (default: a free one)"},
		{field: "etcdPeerPort", isPort: true},
		{field: "kubeControllerManagerPort", flag: "kube-controller-manager-port", variable: "KUBE_CONTROLLER_MANAGER_PORT", isPort: true,
			component: componentname.KubeControllerManager, help: "The `port` of the controller manager (default: a free one)"},
		{field: "kubeSchedulerPort", flag: "kube-scheduler-port", variable: "KUBE_SCHEDULER_PORT", isPort: true,
			component: componentname.KubeScheduler, help: "The `port` of the scheduler (default: a free one)"},
		{field: "kwokControllerPort", flag: "controller-port", variable: "CONTROLLER_PORT", isPort: true,
			component: componentname.KwokController, help: "The `port` of kwok-controller (default: a free one)"},

		{field: "securePort", flag: "secure-port", variable: "SECURE_PORT", byDefault: "true", check: checkSecurePort,
			help: "Serve the API over TLS; cannot be turned off"},
		{field: "kubeAuthorization", flag: "kube-authorization", variable: "KUBE_AUTHORIZATION", byDefault: "true",
			help: "Use Node and RBAC authorization; false allows every authenticated request"},
		{field: "kubeAdmission", flag: "kube-admission", variable: "KUBE_ADMISSION", byDefault: "true", follows: "kubeAuthorization",
			help: "Run the default admission plugins"},
		{field: "kubeFeatureGates", flag: "kube-feature-gates", variable: "KUBE_FEATURE_GATES", check: checkFeatureGates,
			help: "Feature `gates` of the control plane, as in A=true,B=false"},
		{field: "kubeRuntimeConfig", flag: "kube-runtime-config", variable: "KUBE_RUNTIME_CONFIG", check: checkRuntimeConfig,
			help: "The `APIs` to turn on or off, as in api/beta=true"},
		{field: "kubeAuditPolicy", flag: "kube-audit-policy", variable: "KUBE_AUDIT_POLICY", isFile: true,
			help: "Audit policy `file`; turns the audit log on"},
		{field: "kubeSchedulerConfig", flag: "kube-scheduler-config", isFile: true, component: componentname.KubeScheduler,
			help: "KubeSchedulerConfiguration `file`"},
		{field: "explainScheduling", flag: "explain-scheduling", variable: "EXPLAIN_SCHEDULING", component: componentname.KubeScheduler,
			help: "Record the scheduler's decisions for 'explain pod'; slows scheduling, and keeps up to 128 MiB"},
		{field: "fastPaths", flag: "fast-paths", variable: "FAST_PATHS", byDefault: "true",
			help: "Let the embedded control plane reach upstream's answers by shorter ways"},
		{field: "disableQPSLimits", flag: "disable-qps-limits",
			help: "Lift the control plane's limits on request rates"},
		{field: "etcdPrefix", flag: "etcd-prefix", byDefault: "/registry",
			help: "The `prefix` of the API server's keys in etcd"},
		{field: "etcdQuotaBackendSize", flag: "etcd-quota-backend-size", byDefault: "8Gi", check: checkQuota,
			help: "Largest `size` of etcd's database"},
		{field: "unsafeNoFsync", flag: "unsafe-no-fsync", variable: "UNSAFE_NO_FSYNC",
			help: "Let etcd skip fsync, as run does: writes are faster, but a crash of the machine may destroy the data"},

		{field: "heartbeatFactor", flag: "heartbeat-factor", byDefault: "5", check: checkFactor,
			help: "The `factor` on the lease duration. If it is given, also on the periods of node monitoring, which are otherwise upstream's"},
		{field: "nodeLeaseDurationSeconds", flag: "node-lease-duration-seconds", byDefault: "40",
			help: "The `seconds` that a node's Lease lasts, before --heartbeat-factor; 0 turns leases off"},
		{field: "nodeStatusUpdateFrequencyMilliseconds", byDefault: "10000", check: checkNotNegative},
		{field: "kubeControllerManagerNodeMonitorPeriodMilliseconds", byDefault: "5000", check: checkNotNegative},
		{field: "kubeControllerManagerNodeMonitorGracePeriodMilliseconds", byDefault: "40000", check: checkNotNegative},
		{field: "nodeStatusPeriod", flag: "node-status-period", variable: "NODE_STATUS_PERIOD", byDefault: "10m", check: checkPeriod,
			component: componentname.KwokController, help: "The `period` at which each node's status is written again while leases are on"},

		{field: "followCommands", flag: "follow-commands", variable: "FOLLOW_COMMANDS", component: componentname.KwokController,
			help: "Take each container's run time, exit code and log from reading its command; nothing is run"},
		{field: "checkReferences", flag: "check-references", variable: "CHECK_REFERENCES", component: componentname.KwokController,
			help: "Hold a pod until the ConfigMaps and Secrets that it needs exist"},
		{field: "podEvents", flag: "pod-events", variable: "POD_EVENTS", byDefault: "warnings", check: checkPodEvents, component: componentname.KwokController,
			help: "The `events` of a kubelet to record: none, warnings or all"},
		{field: "podSeed", flag: "pod-seed", variable: "POD_SEED", component: componentname.KwokController,
			help: "The `seed` of those delays and failures of pods that are left to chance"},
		{field: "simulateVolumes", flag: "simulate-volumes", variable: "SIMULATE_VOLUMES", byDefault: "true",
			help: "Provide a default StorageClass and its provisioner"},
		{field: "simulateLoadBalancers", flag: "simulate-load-balancers", variable: "SIMULATE_LOAD_BALANCERS", byDefault: "true",
			help: "Give LoadBalancer Services an address"},
		{field: "simulateMetrics", flag: "simulate-metrics", variable: "SIMULATE_METRICS", byDefault: "true",
			help: "Serve the metrics.k8s.io API"},
		{field: "simulateLogs", flag: "simulate-logs", variable: "SIMULATE_LOGS", byDefault: "true",
			help: "Answer kubectl logs"},

		{field: "enableCRDs", flag: "enable-crds", check: checkKwokKind, component: componentname.KwokController,
			help: "The `kinds` of kwok, such as Stage, to install and read from the API instead of files"},
		{field: "stages", flag: "stages", variable: "STAGES", byDefault: replaceStages, check: checkStagesMode, component: componentname.KwokController,
			help: "The `mode` of Stages: replace a kind's built-in behaviour, or overlay it, which leaves to it what no stage matches"},

		{field: "enableMetricsServer", flag: "enable-metrics-server", replacement: "--enable " + componentname.MetricsServer},
		{field: "prometheusPort", flag: "prometheus-port", variable: "PROMETHEUS_PORT", isPort: true, component: componentname.Prometheus,
			help: "Run Prometheus on this loopback `port`, which asks for no credentials"},
		{field: "prometheusBinary", flag: "prometheus-binary", variable: "PROMETHEUS_BINARY", isPath: true, component: componentname.Prometheus,
			help: "The `program` to run as Prometheus" + programForms},
		{field: "prometheusBinaryTar", flag: "prometheus-binary-tar", variable: "PROMETHEUS_BINARY_TAR", isPath: true, component: componentname.Prometheus,
			replacement: "--prometheus-binary ARCHIVE#prometheus"},
		{field: "prometheusVersion", variable: "PROMETHEUS_VERSION", check: checkPrometheusVersion, component: componentname.Prometheus},
		{field: "prometheusBinaryPrefix", variable: "PROMETHEUS_BINARY_PREFIX", isPath: true, component: componentname.Prometheus},
		{field: "prometheusImage", flag: "prometheus-image", variable: "PROMETHEUS_IMAGE", check: checkImage, component: componentname.Prometheus,
			help: "The `image` to take Prometheus from" + imageForms},
		{field: "prometheusImagePrefix", variable: "PROMETHEUS_IMAGE_PREFIX", check: checkImagePrefix, component: componentname.Prometheus},

		{field: "forwardAllow", flag: "forward-allow", variable: "FORWARD_ALLOW", check: checkForwardAllow,
			help: "IP address, range or name of a `host` that kwokctl.dev/forward-to may name besides loopback; repeatable"},
		{field: "unservedWebhooks", flag: "unserved-webhooks", variable: "UNSERVED_WEBHOOKS", byDefault: "fail", check: checkUnservedWebhooks,
			help: "The `outcome` of a call to an admission webhook or aggregated API that no program serves: fail or skip"},

		{field: "podCIDR", flag: "pod-cidr", variable: "POD_CIDR", byDefault: "10.0.0.0/9", check: checkCIDRs,
			help: "Address `range` of pods; or an IPv4 and an IPv6 range, with a comma between"},
		{field: "serviceCIDR", flag: "service-cidr", variable: "SERVICE_CIDR", byDefault: "10.128.0.0/16", check: checkCIDRs,
			help: "Address `range` of Services, in the form of --pod-cidr"},
		{field: "nodeCIDR", flag: "node-cidr", variable: "NODE_CIDR", byDefault: "100.64.0.0/10", check: checkCIDRs,
			help: "Address `range` of nodes, in the form of --pod-cidr"},
	}
}
