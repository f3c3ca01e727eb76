package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// InsecureProxy describes the listener that serves the API over plain HTTP.
type InsecureProxy struct {
	// Address is the IP address and port to listen on.
	Address string
	// Names are the host names, besides localhost, by which a listener on loopback may be called.
	Names []string
	// Origins match the other origins whose pages are let in. The API server adds the CORS headers.
	Origins []*regexp.Regexp
}

// InsecureURL is where the API is served without TLS. It is empty unless the cluster has that port.
func InsecureURL(options v1alpha1.KwokctlOptions) string {
	if !slices.Contains(options.Components, componentname.InsecureProxy) {
		return ""
	}
	return "http://" + ports.Address(ports.DialHost(options.BindAddress), options.KubeApiserverInsecurePort)
}

func (b builder) insecureProxy() (Component, error) {
	if len(b.patches(componentname.InsecureProxy)) > 0 {
		return Component{}, errors.New("it is part of the daemon, and takes no arguments or variables; remove them")
	}
	return Component{WaitsFor: []string{componentname.KubeApiserver}}, nil
}

// AllowedOrigins are the patterns of the web origins that may call the API server.
func AllowedOrigins(cluster *v1alpha1.KwokctlConfiguration) []string {
	return config.ListArg(cluster, componentname.KubeApiserver, "cors-allowed-origins")
}

func (b builder) insecureOptions() (InsecureProxy, error) {
	options := InsecureProxy{Address: b.address(b.options.KubeApiserverInsecurePort), Names: b.options.KubeApiserverCertSANs}
	for _, text := range AllowedOrigins(b.cluster) {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return options, fmt.Errorf("%s: cors-allowed-origins: %w", componentname.KubeApiserver, err)
		}
		options.Origins = append(options.Origins, pattern)
	}
	return options, nil
}
