package plan

import (
	"maps"
	"slices"
	"strconv"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// ServerURL is where clients on this machine reach the API server.
func ServerURL(options v1alpha1.KwokctlOptions) string {
	return "https://" + ports.Address(ports.DialHost(options.KubeApiserverBindAddress), options.KubeApiserverPort)
}

// Hosts are the names and addresses that serving certificates are valid for,
// apart from those of this machine's interfaces.
func Hosts(options v1alpha1.KwokctlOptions) ([]string, error) {
	services, err := config.ParseCIDRs(options.ServiceCIDR)
	if err != nil {
		return nil, err
	}
	return append([]string{
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local",
		"localhost", "127.0.0.1", "::1", services[0].Masked().Addr().Next().String(),
		ports.DialHost(options.BindAddress), ports.DialHost(options.KubeApiserverBindAddress),
	}, options.KubeApiserverCertSANs...), nil
}

func (b builder) apiServer() (Component, error) {
	etcdURL, err := b.etcdURL()
	if err != nil {
		return Component{}, err
	}
	own, err := b.ownAddresses()
	if err != nil {
		return Component{}, err
	}
	args := b.kubeDefaults(componentname.KubeApiserver)
	maps.Copy(args, defaults{
		"bind-address":             b.options.KubeApiserverBindAddress,
		"secure-port":              formatPort(b.options.KubeApiserverPort),
		"advertise-address":        own.apiServer.String(),
		"external-hostname":        ports.DialHost(b.options.KubeApiserverBindAddress),
		"service-cluster-ip-range": b.options.ServiceCIDR,
		"allow-privileged":         "true",
		"authorization-mode":       "Node,RBAC",

		"etcd-servers":  etcdURL,
		"etcd-prefix":   b.options.EtcdPrefix,
		"etcd-cafile":   b.pki.Cert(pki.InternalCA),
		"etcd-certfile": b.pki.Cert(pki.Internal),
		"etcd-keyfile":  b.pki.Key(pki.Internal),

		"client-ca-file":       b.pki.Cert(pki.CA),
		"tls-cert-file":        b.pki.Cert(pki.Serving),
		"tls-private-key-file": b.pki.Key(pki.Serving),

		"service-account-issuer":           "https://kubernetes.default.svc.cluster.local",
		"service-account-key-file":         b.pki.Key(pki.ServiceAccount),
		"service-account-signing-key-file": b.pki.Key(pki.ServiceAccount),

		"proxy-client-cert-file":             b.pki.Cert(pki.FrontProxy),
		"proxy-client-key-file":              b.pki.Key(pki.FrontProxy),
		"requestheader-client-ca-file":       b.pki.Cert(pki.FrontProxyCA),
		"requestheader-allowed-names":        pki.FrontProxy,
		"requestheader-username-headers":     "X-Remote-User",
		"requestheader-group-headers":        "X-Remote-Group",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",

		"egress-selector-config-file":     b.dir.EgressConfig(),
		"kubelet-preferred-address-types": "InternalIP",
		"kubelet-client-certificate":      b.pki.Cert(pki.Internal),
		"kubelet-client-key":              b.pki.Key(pki.Internal),

		// By default a namespace's objects are deleted one by one, each with its own fsync.
		"delete-collection-workers": "16",
		// Without it, one open watch delays a stop for a minute.
		"shutdown-watch-termination-grace-period": "100ms",
	})
	if config.InContainer(b.options.Runtime) {
		// The user's address is where the engine publishes the port.
		args["bind-address"] = "0.0.0.0"
	}
	if !config.AdvertisesEndpoint(b.cluster) {
		// Any other reconciler refuses to start with such an address.
		args["endpoint-reconciler-type"] = "none"
	}
	if len(b.options.RunImages) > 0 {
		// The default is the host's address, which no pod reaches.
		args["service-account-jwks-uri"] = args["service-account-issuer"] + "/openid/v1/jwks"
	}
	b.dropNewerArgs(componentname.KubeApiserver, args)
	args.setIf("runtime-config", b.options.KubeRuntimeConfig)
	extra := append(b.bundledArgs(componentname.KubeApiserver), b.tokenKeyArgs()...)
	if b.cluster.Status.EgressConfig != "" {
		extra = extra.without(config.EgressFlag) // Our file holds the user's.
	}
	b.addPolicyArgs(args, extra)
	b.dropConflictingArgs(args, extra)

	return Component{
		Args:     args.with(extra).render(),
		WaitsFor: []string{componentname.Etcd},
		Probe:    Probe{URL: ServerURL(b.options) + "/readyz", Pair: pki.Admin, Authority: pki.CA},
	}, nil
}

// addPolicyArgs covers authorization, admission, limits and auditing.
func (b builder) addPolicyArgs(args defaults, extra arguments) {
	if !*b.options.KubeAuthorization {
		args["authorization-mode"] = "AlwaysAllow"
	}
	switch {
	case !*b.options.KubeAdmission:
		args["admission-control"] = ""
	case !b.has(componentname.KubeControllerManager) && !extra.has("admission-control"):
		// Nothing would take the not-ready taint off a new node again.
		args["disable-admission-plugins"] = "TaintNodesByCondition"
	}
	if b.options.DisableQPSLimits {
		args["max-requests-inflight"] = "0"
		args["max-mutating-requests-inflight"] = "0"
		args["enable-priority-and-fairness"] = "false"
	}
	if b.options.KubeAuditPolicy != "" {
		args["audit-policy-file"] = b.dir.AuditPolicy()
		args["audit-log-path"] = b.dir.Log(workdir.AuditLog)
	}
}

// dropConflictingArgs removes our arguments that the user's cannot override by coming later:
// lists to which theirs would be appended, and flags that exclude each other.
func (b builder) dropConflictingArgs(args defaults, extra arguments) {
	for ours, theirs := range map[string][]string{
		"authorization-mode":               {"authorization-mode", "authorization-config"},
		"etcd-servers":                     {"etcd-servers"},
		"kubelet-preferred-address-types":  {"kubelet-preferred-address-types"},
		"service-account-issuer":           {"service-account-issuer"},
		"service-account-jwks-uri":         {"service-account-issuer"},
		"service-account-key-file":         {"service-account-signing-endpoint"},
		"service-account-signing-key-file": {"service-account-signing-endpoint"},
	} {
		if extra.has(theirs...) {
			delete(args, ours)
		}
	}
	list := func(key string) []string { return config.ListArg(b.cluster, componentname.KubeApiserver, key) }
	// An empty list allows any name.
	if extra.has("requestheader-allowed-names") && len(list("requestheader-allowed-names")) == 0 {
		delete(args, "requestheader-allowed-names")
	}
	if slices.Contains(list("enable-admission-plugins"), args["disable-admission-plugins"]) {
		delete(args, "disable-admission-plugins")
	}
	// Priority and fairness shares out the sum of these two, which may not be 0.
	text, _ := extra.last("enable-priority-and-fairness")
	if fairness, _ := strconv.ParseBool(text); fairness {
		delete(args, "max-requests-inflight")
		delete(args, "max-mutating-requests-inflight")
	}
}

// kubeDefaults are the arguments that each of the three Kubernetes components gets.
func (b builder) kubeDefaults(component string) defaults {
	args := defaults{}
	// Upstream refuses a second one.
	if !b.extraArgs(component).has("emulated-version") {
		args.setIf("emulated-version", b.emulatedMinor(component))
	}
	args.setIf("feature-gates", b.options.KubeFeatureGates)
	if level := b.cluster.Status.LogLevel; level < 0 {
		args["v"] = strconv.Itoa(-level)
	}
	return args
}

func formatPort(port uint32) string { return strconv.FormatUint(uint64(port), 10) }
