package plan

import (
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
)

// ChoosePorts returns the user's ports, after check has passed each, and
// fills the rest from pick. Nothing depends on those from one run to the next,
// so they are not stored.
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
			return Ports{}, ports.Remedy(err, listener.setting)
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
		return Ports{}, ports.Remedy(err, "--prometheus-port")
	}
	return chosen, nil
}
