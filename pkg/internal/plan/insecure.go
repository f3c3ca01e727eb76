package plan

import (
	"errors"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/insecure"
	"github.com/kwokctl/kwokctl/pkg/internal/ports"
)

// InsecureURL is where the API is served without TLS. It is empty unless the cluster has that port.
func InsecureURL(options v1alpha1.KwokctlOptions) string {
	if !slices.Contains(options.Components, config.InsecureProxy) {
		return ""
	}
	return "http://" + ports.Address(ports.DialHost(options.BindAddress), options.KubeApiserverInsecurePort)
}

func (b builder) insecureProxy() (Component, error) {
	if len(b.patches(config.InsecureProxy)) > 0 {
		return Component{}, errors.New("it is part of the daemon, and takes no arguments or variables; remove them")
	}
	return Component{WaitsFor: []string{config.KubeApiserver}}, nil
}

func (b builder) insecureOptions() insecure.Options {
	return insecure.Options{Address: b.address(b.options.KubeApiserverInsecurePort), Names: b.options.KubeApiserverCertSANs}
}
