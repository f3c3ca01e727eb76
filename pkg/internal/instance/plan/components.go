package plan

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// component describes one component. This file has every list that a new component must be added to.
func (b builder) component(name string) (Component, error) {
	var (
		component Component
		err       error
	)
	switch name {
	case componentname.Etcd:
		component, err = b.etcd()
	case componentname.KubeApiserver:
		component, err = b.apiServer()
	case componentname.InsecureProxy:
		component, err = b.insecureProxy()
	case componentname.KubeControllerManager:
		component = b.controllerManager()
	case componentname.KubeScheduler:
		component, err = b.scheduler()
	case componentname.KwokController:
		component, err = b.kwokController()
	case componentname.Prometheus:
		component, err = b.prometheus()
	default:
		component, err = b.userComponent(name)
	}
	component.Listeners = b.listeners(name, component.Probe)
	program := b.program(name)
	component.Name, component.Version, component.Source, component.Path = name, program.Version, program.Source, program.Path
	component.Image, component.Mounts = config.ImageOf(b.cluster, name), config.MountsOf(b.cluster, name)
	for _, patch := range b.patches(name) {
		for _, variable := range patch.ExtraEnvs {
			component.Env = append(component.Env, variable.Name+"="+variable.Value)
		}
	}
	return component, err
}

// isOurs reports whether a component is kwokctl's own code, which runs inside the daemon unless the user names a program for it.
func isOurs(name string) bool {
	return name == componentname.KwokController || name == componentname.InsecureProxy
}

// Ports are the listeners of one run of a cluster, apart from the API server's.
type Ports struct {
	Etcd, EtcdPeer, ControllerManager, Scheduler, Daemon uint32
	// Prometheus is 0 in a cluster without it.
	Prometheus uint32
	// Controller is 0 unless kwok-controller is a child.
	Controller uint32
}

// ChoosePorts returns the user's ports, after check has passed each, and gets the rest from pick.
// The picked ports may differ on each start, so they are not stored.
func ChoosePorts(options v1alpha1.KwokctlOptions, check func(host string, port uint32) error, pick func(host string) (uint32, error)) (Ports, error) {
	var chosen Ports
	for _, listener := range []struct {
		setting string
		given   uint32
		port    *uint32
	}{
		{"--etcd-port", options.EtcdPort, &chosen.Etcd},
		{"etcdPeerPort", options.EtcdPeerPort, &chosen.EtcdPeer},
		{"--kube-controller-manager-port", options.KubeControllerManagerPort, &chosen.ControllerManager},
		{"--kube-scheduler-port", options.KubeSchedulerPort, &chosen.Scheduler},
		{"--controller-port", options.KwokControllerPort, &chosen.Daemon},
	} {
		var err error
		if listener.given == 0 {
			*listener.port, err = pick(options.BindAddress)
		} else {
			*listener.port, err = listener.given, check(options.BindAddress, listener.given)
		}
		if err != nil {
			return Ports{}, ports.WithHint(err, listener.setting)
		}
	}
	var err error
	if options.KwokControllerBinary != "" {
		if chosen.Controller, err = pick(controllerHost); err != nil {
			return Ports{}, err
		}
	}
	if !slices.Contains(options.Components, componentname.Prometheus) {
		return chosen, nil
	}
	if chosen.Prometheus = options.PrometheusPort; chosen.Prometheus == 0 {
		chosen.Prometheus, err = pick(prometheusHost)
	} else {
		err = check(prometheusHost, chosen.Prometheus)
	}
	if err != nil {
		return Ports{}, ports.WithHint(err, "--prometheus-port")
	}
	return chosen, nil
}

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
