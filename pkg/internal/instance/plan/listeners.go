package plan

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// listeners names a component's ports as kwok does. Most serve beside their health
// check, whose URL already follows the user's arguments.
func (b builder) listeners(name string, probe Probe) daemonapi.Listeners {
	at := func(portName string, usual uint32, location string) daemonapi.Listeners {
		parsed, err := url.Parse(location)
		if err != nil || parsed.Host == "" {
			return nil
		}
		return daemonapi.Listeners{{Name: portName, Usual: usual, Address: parsed.Host}}
	}
	switch name {
	case componentname.Etcd:
		peers, _ := b.extraArgs(name).last("listen-peer-urls")
		peer, _, _ := strings.Cut(cmp.Or(peers, b.etcdPeerURL()), ",")
		return append(at("http", 2379, probe.URL), at("peer-http", 2380, peer)...)
	case componentname.KubeApiserver:
		return at("https", 6443, probe.URL)
	case componentname.InsecureProxy:
		return at("http", 8001, InsecureURL(b.options))
	case componentname.KubeControllerManager:
		return at("https", 10257, probe.URL)
	case componentname.KubeScheduler:
		return at("https", 10259, probe.URL)
	case componentname.KwokController:
		return at("http", 10247, "//"+b.scrapes().Target)
	case componentname.Prometheus:
		return at("http", 9090, probe.URL)
	}
	var listeners daemonapi.Listeners
	for _, own := range b.cluster.Components {
		for _, port := range own.Ports {
			if own.Name == name && cmp.Or(port.Protocol, "TCP") == "TCP" {
				onHost := cmp.Or(port.HostPort, port.Port)
				listeners = append(listeners, at(port.Name, cmp.Or(port.Port, onHost), "//"+ports.Address("127.0.0.1", onHost))...)
			}
		}
	}
	return listeners
}
