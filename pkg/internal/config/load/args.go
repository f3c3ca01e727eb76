package load

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
)

// checkArgs refuses the user's arguments that would break the cluster.
func (l *patched) checkArgs() {
	refuse := func(component, reason string, keys ...string) {
		for _, key := range keys {
			if _, origin := l.arg(component, key); origin != "" {
				l.Fail(origin, errors.New(reason))
			}
		}
	}
	const plainEtcd = "for a listener without TLS, give etcd=listen-client-urls=http://127.0.0.1:PORT"
	refuse(componentname.Etcd, "the API server and kwokctl reach etcd with the cluster's own certificates; remove it, and let your clients use pki/internal.crt in the cluster's directory; "+plainEtcd,
		"cert-file", "key-file", "trusted-ca-file")
	if text, _ := l.arg(componentname.Etcd, "client-cert-auth"); isFalse(text) {
		refuse(componentname.Etcd, "etcd requires client certificates whenever it has a trusted CA; "+plainEtcd, "client-cert-auth")
	}
	if _, origin := l.arg(componentname.KubeApiserver, "etcd-servers"); origin == "" {
		refuse(componentname.KubeApiserver, "the cluster's etcd works only with the cluster's own certificates; remove it, or name your own etcd with kube-apiserver=etcd-servers=URL",
			"etcd-cafile", "etcd-certfile", "etcd-keyfile")
	}
	for _, component := range []string{componentname.KubeApiserver, componentname.KubeControllerManager, componentname.KubeScheduler} {
		refuse(component, fmt.Sprintf("kubeconfigs and health checks trust only the cluster's own CA; to serve your certificate for the host names in it, give %s=tls-sni-cert-key=CERT,KEY", component),
			"tls-cert-file", "tls-private-key-file")
	}
	if !ptr.Deref(l.Options.KubeAdmission, true) {
		refuse(componentname.KubeApiserver, "admission is off; add --kube-admission, or list the only plugins to run with kube-apiserver=admission-control=NAMES",
			"enable-admission-plugins", "disable-admission-plugins")
	}
	l.checkKeyPair(componentname.KubeApiserver, "etcd-certfile", "etcd-keyfile")
	l.checkKeyPair(componentname.KubeApiserver, "kubelet-client-certificate", "kubelet-client-key")
	l.checkKeyPair(componentname.KubeApiserver, "proxy-client-cert-file", "proxy-client-key-file")
	l.checkKeyPair(componentname.KubeControllerManager, "cluster-signing-cert-file", "cluster-signing-key-file")
	l.checkKeyPair(componentname.Etcd, "peer-cert-file", "peer-key-file")

	if reconciler, origin := l.arg(componentname.KubeApiserver, "endpoint-reconciler-type"); origin != "" && reconciler != "none" && !config.AdvertisesEndpoint(&l.Cluster) {
		l.Fail(origin, errors.New("a loopback or link-local advertise-address cannot be an endpoint of the Service kubernetes; remove one of the two"))
	}
}

// checkKeyPair refuses a certificate without its key, or the reverse, as it would not match the cluster's own.
func (l *patched) checkKeyPair(component, certificate, key string) {
	for given, other := range map[string]string{certificate: key, key: certificate} {
		_, origin := l.arg(component, given)
		if _, otherOrigin := l.arg(component, other); origin != "" && otherOrigin == "" {
			l.Fail(origin, fmt.Errorf("a certificate and its key go together; give %s=%s too", component, other))
		}
	}
}

func isFalse(text string) bool {
	value, err := strconv.ParseBool(text)
	return err == nil && !value
}

// arg is LastArg with the argument's origin, which is empty if there is no such argument.
func (l *patched) arg(component, key string) (value, origin string) {
	for _, p := range l.Patches {
		if p.Name == component && slices.ContainsFunc(p.ExtraArgs, func(arg v1alpha1.ExtraArg) bool { return arg.Key == key }) {
			origin = p.Origin + " (" + key + ")"
		}
	}
	value, _ = config.LastArg(&l.Cluster, component, key)
	return value, origin
}

// adoptArgs sets the options for which the user gave a component the matching flag, and returns them.
// A component obeys the user's arguments over ours, so the option must follow, and its checks then cover the value.
func (l *Merged) adoptArgs() (adopted []string) {
	all := config.Options()
	for _, p := range l.Patches {
		for _, arg := range p.ExtraArgs {
			field := kwokcompat.AdoptedArgs(p.Name)[arg.Key]
			if field == "" {
				continue
			}
			o := all[slices.IndexFunc(all, func(o config.Option) bool { return o.Field == field })]
			origin := p.Origin + " (" + arg.Key + ")"
			if arg.Value == nil || *arg.Value == "" {
				l.Fail(origin, errors.New("give it a value"))
				continue
			}
			// A repeated flag adds to a list, and replaces anything else.
			l.Set(o, origin, append(config.TextsOf(l.Fields[field]), *arg.Value)...)
			adopted = append(adopted, field)
			if o.IsPort && *arg.Value == "0" {
				l.Fail(origin, errors.New("the API server needs a port; remove this to get a free one"))
			}
		}
	}
	return adopted
}

// checkEtcdListeners refuses an etcdPort that the user's own listeners would leave closed.
func (l *overridden) checkEtcdListeners() {
	var listeners, origin string
	for _, p := range l.Patches {
		for _, arg := range p.ExtraArgs {
			if p.Name == componentname.Etcd && arg.Key == "listen-client-urls" && arg.Value != nil {
				listeners, origin = *arg.Value, p.Origin
			}
		}
	}
	port := l.Options.EtcdPort
	if origin != "" && port != 0 && !strings.Contains(listeners+",", fmt.Sprintf(":%d,", port)) {
		l.Fail(l.Origin("etcdPort"), fmt.Errorf("etcd would not listen on %d, as listen-client-urls (%s) is %s; remove one of the two", port, origin, listeners))
	}
}
