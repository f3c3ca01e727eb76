package load

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiserver "k8s.io/apiserver/pkg/apis/apiserver/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

var errDirectEgress = errors.New("the API server would dial the synthetic addresses of nodes, pods and Services on your real network")

// resolveEgress keeps the user's egress configuration, to which the plan adds
// the daemon's socket unless it names a proxy for the cluster's traffic.
func (l *patched) resolveEgress() {
	path, origin := l.arg(componentname.KubeApiserver, config.EgressFlag)
	if origin == "" {
		return
	}
	if path == "" {
		l.Fail(origin, fmt.Errorf("without a file %w; remove the argument, or name a file", errDirectEgress))
		return
	}
	egress, err := l.readEgress(path)
	if err != nil {
		l.Fail(origin, err)
		return
	}
	text, err := yaml.Marshal(egress)
	if err != nil {
		l.Fail(origin, err)
		return
	}
	l.Cluster.Status.EgressConfig = string(text)

	switch index := slices.IndexFunc(egress.EgressSelections, config.IsClusterEgress); {
	case index < 0:
	case egress.EgressSelections[index].Connection.ProxyProtocol == apiserver.ProtocolDirect:
		l.Fail(origin, fmt.Errorf("%s: with Direct for %q %w; remove that entry, or name a proxy in it", path, config.ClusterEgress, errDirectEgress))
	default:
		l.useUserProxy(origin)
	}
}

// useUserProxy turns off what needs the API server to reach the daemon.
func (l *patched) useUserProxy(origin string) {
	// An APIService that nothing answers for would block the deletion of namespaces.
	l.Options.SimulateMetrics = new(false)
	l.Warn(origin, fmt.Sprintf("your proxy for %q replaces kwokctl's, so these stop working: kubectl logs, exec, attach, port-forward and top, "+
		"autoscaling on CPU and memory, Metrics through the node proxy, and kwokctl.dev/forward-to", config.ClusterEgress))
	for _, setting := range []struct {
		field string
		asked bool
	}{
		{"unservedWebhooks", l.Options.UnservedWebhooks == config.SkipWebhooks},
		{"forwardAllow", len(l.Options.ForwardAllow) > 0},
	} {
		if setting.asked {
			l.Fail(l.Origin(setting.field), fmt.Errorf("it needs kwokctl's proxy, which %s replaces; remove one of the two", origin))
		}
	}
}

func (l *patched) readEgress(path string) (*apiserver.EgressSelectorConfiguration, error) {
	const kind = "EgressSelectorConfiguration"
	documents, err := yamldoc.ReadPath(path)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 || documents[0].Kind != kind {
		return nil, fmt.Errorf("%s must hold exactly one document, of the kind %s", path, kind)
	}
	// All of upstream's versions have these fields, and the API server checks the file's own.
	var egress apiserver.EgressSelectorConfiguration
	if err := yaml.UnmarshalStrict(documents[0].JSON, &egress); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	mounts := config.MountsOf(&l.Cluster, componentname.KubeApiserver)
	for _, selection := range egress.EgressSelections {
		transport := selection.Connection.Transport
		// Upstream's validation passes this, and the API server then panics.
		if transport != nil && transport.TCP != nil && transport.TCP.TLSConfig == nil {
			return nil, fmt.Errorf("%s: the API server reaches a TCP proxy only over TLS; give %q an https URL and a tlsConfig, or a Unix socket", path, selection.Name)
		}
		for _, named := range pathsIn(transport) {
			// A socket whose name starts with  is in Linux's abstract namespace.
			if *named == "" || strings.HasPrefix(*named, "@") {
				continue
			}
			if *named, err = l.Absolute(mounts.OnHost(*named)); err != nil {
				return nil, err
			}
		}
	}
	return &egress, nil
}

func pathsIn(transport *apiserver.Transport) []*string {
	switch {
	case transport == nil:
	case transport.UDS != nil:
		return []*string{&transport.UDS.UDSName}
	case transport.TCP != nil && transport.TCP.TLSConfig != nil:
		tls := transport.TCP.TLSConfig
		return []*string{&tls.CABundle, &tls.ClientCert, &tls.ClientKey}
	}
	return nil
}
