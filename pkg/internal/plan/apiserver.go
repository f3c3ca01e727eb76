package plan

import (
	"maps"
	"slices"
	"strconv"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/state"
)

// The API server refuses to advertise a loopback address and cannot guess one
// without a default route. These are from the ranges kept for documentation.
const (
	advertisedIPv4 = "198.51.100.1"
	advertisedIPv6 = "2001:db8:6443::1"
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
	services, err := config.ParseCIDRs(b.options.ServiceCIDR)
	if err != nil {
		return Component{}, err
	}
	args := b.kubeDefaults(config.KubeApiserver)
	maps.Copy(args, defaults{
		"bind-address":             b.options.KubeApiserverBindAddress,
		"secure-port":              formatPort(b.options.KubeApiserverPort),
		"advertise-address":        advertisedIPv4,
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

		// Without it, one open watch holds a stop up for a minute.
		"shutdown-watch-termination-grace-period": "100ms",
	})
	if config.InContainer(b.options.Runtime) {
		// The user's address is where the engine publishes the port.
		args["bind-address"] = "0.0.0.0"
	}
	if services[0].Addr().Is6() {
		args["advertise-address"] = advertisedIPv6
	}
	b.dropNewerArgs(config.KubeApiserver, args)
	args.setIf("runtime-config", b.options.KubeRuntimeConfig)
	extra := b.extraArgs(config.KubeApiserver)
	b.addPolicyArgs(args, extra)

	return Component{
		Args:     args.with(extra).render(),
		WaitsFor: []string{config.Etcd},
		Probe:    Probe{URL: ServerURL(b.options) + "/readyz", Pair: pki.Admin, Authority: pki.CA},
	}, nil
}

// addPolicyArgs covers authorization, admission, limits and auditing.
func (b builder) addPolicyArgs(args defaults, extra arguments) {
	if !*b.options.KubeAuthorization {
		args["authorization-mode"] = "AlwaysAllow"
	}
	// These are lists, or exclude each other, so ours gives way to the user's.
	for ours, theirs := range map[string][]string{
		"authorization-mode":     {"authorization-mode", "authorization-config"},
		"etcd-servers":           {"etcd-servers"},
		"service-account-issuer": {"service-account-issuer"},
	} {
		if slices.ContainsFunc(theirs, func(key string) bool { return extra.lastIndex(key) >= 0 }) {
			delete(args, ours)
		}
	}
	switch {
	case !*b.options.KubeAdmission:
		args["admission-control"] = ""
	case !b.has(config.KubeControllerManager) && extra.lastIndex("admission-control") < 0:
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
		args["audit-log-path"] = b.dir.Log(state.AuditLog)
	}
}

// kubeDefaults are the arguments that each of the three Kubernetes components gets.
func (b builder) kubeDefaults(component string) defaults {
	args := defaults{}
	args.setIf("emulated-version", b.emulatedMinor(component))
	args.setIf("feature-gates", b.options.KubeFeatureGates)
	if level := b.cluster.Status.LogLevel; level < 0 {
		args["v"] = strconv.Itoa(-level)
	}
	return args
}

func formatPort(port uint32) string { return strconv.FormatUint(uint64(port), 10) }
