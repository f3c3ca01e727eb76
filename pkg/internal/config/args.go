package config

import (
	"encoding/csv"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	apiserver "k8s.io/apiserver/pkg/apis/apiserver/v1beta1"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// ListArg returns the items of a component's list flag, as the user's arguments leave it.
func ListArg(cluster *v1alpha1.KwokctlConfiguration, component, key string) []string {
	var items []string
	for _, value := range ArgValues(cluster, component, key) {
		parsed, _ := csv.NewReader(strings.NewReader(value)).Read() // As pflag does. The component reports an error.
		items = append(items, parsed...)
	}
	return items
}

// ArgValues returns each value that the user gives to a component's flag. That of a bare flag is "true".
func ArgValues(cluster *v1alpha1.KwokctlConfiguration, component, key string) []string {
	var values []string
	for _, p := range cluster.ComponentsPatches {
		for _, arg := range p.ExtraArgs {
			if p.Name != component || arg.Key != key {
				continue
			}
			if arg.Override && len(values) > 0 {
				values = values[:len(values)-1]
			}
			if arg.Value == nil {
				values = append(values, "true")
			} else {
				values = append(values, *arg.Value)
			}
		}
	}
	return values
}

// LastArg returns the value that the user's arguments leave a component's flag with.
func LastArg(cluster *v1alpha1.KwokctlConfiguration, component, key string) (value string, given bool) {
	values := ArgValues(cluster, component, key)
	if len(values) == 0 {
		return "", false
	}
	return values[len(values)-1], true
}

// AllocatesNodeRanges reports whether the controller manager, and not the simulator, gives nodes their pod ranges.
func AllocatesNodeRanges(cluster *v1alpha1.KwokctlConfiguration) bool {
	text, _ := LastArg(cluster, componentname.KubeControllerManager, "allocate-node-cidrs")
	if allocates, _ := strconv.ParseBool(text); !allocates {
		return false
	}
	return RunsController(ListArg(cluster, componentname.KubeControllerManager, "controllers"), "node-ipam-controller", "nodeipam")
}

// RunsController reads the controller manager's --controllers as upstream does: the first mention of
// one of a controller's names decides, and otherwise the star.
func RunsController(controllers []string, names ...string) bool {
	for _, item := range controllers {
		if name, disabled := strings.CutPrefix(item, "-"); slices.Contains(names, name) {
			return !disabled
		}
	}
	return len(controllers) == 0 || slices.Contains(controllers, "*")
}

// AdvertisedAddress is the user's advertise-address of the API server, and invalid without one.
func AdvertisedAddress(cluster *v1alpha1.KwokctlConfiguration) netip.Addr {
	text, _ := LastArg(cluster, componentname.KubeApiserver, "advertise-address")
	address, _ := netip.ParseAddr(text) // The API server refuses a bad one.
	return address.Unmap()
}

// AdvertisesEndpoint is false if the API server's advertise-address is one that no endpoint may have.
func AdvertisesEndpoint(cluster *v1alpha1.KwokctlConfiguration) bool {
	address := AdvertisedAddress(cluster)
	return !address.IsLoopback() && !address.IsLinkLocalUnicast() && !address.IsLinkLocalMulticast()
}

// EgressFlag is the API server's flag that names its proxies.
const EgressFlag = "egress-selector-config-file"

// ClusterEgress is the egress selection for traffic to nodes, pods and Services.
const ClusterEgress = "cluster"

// IsClusterEgress reports whether a selection is ClusterEgress. Upstream ignores the case.
func IsClusterEgress(selection apiserver.EgressSelection) bool {
	return strings.EqualFold(selection.Name, ClusterEgress)
}
