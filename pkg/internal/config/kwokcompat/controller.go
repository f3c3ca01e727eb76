package kwokcompat

import (
	"net/netip"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// ControllerFields are the options of a KwokConfiguration that a cluster stores and its simulator obeys.
// The others either set one of the cluster's options, or only apply to the separate program kwok.
func ControllerFields() []string {
	return []string{
		"manageAllNodes", "manageSingleNode", "manageNodesWithAnnotationSelector", "manageNodesWithLabelSelector",
		"disregardStatusWithAnnotationSelector", "disregardStatusWithLabelSelector", "enableDebuggingHandlers", "enableProfilingHandler",
	}
}

// ChildControllerFields are the further options that a cluster stores when its kwok-controller is a program that the user named.
func ChildControllerFields() []string {
	return []string{
		"podPlayStageParallelism", "nodePlayStageParallelism", "nodeLeaseParallelism",
		"podsOnNodeSyncParallelism", "enablePodsOnNodeSyncListPager", "enablePodsOnNodeSyncStreamWatch",
	}
}

// PodPool converts kwok's cidr to the cluster's pod range, and reports whether it is large enough for that. kwok allocates
// past the end of its range, so a small one, such as its default, does not say how many addresses are needed.
// Text that does not parse is returned as it is, for the option's check to report.
func PodPool(cidr string) (string, bool) {
	prefix, err := netip.ParsePrefix(cidr)
	if err != nil {
		return cidr, true
	}
	return prefix.Masked().String(), prefix.Addr().BitLen()-prefix.Bits() >= 16
}

// AdoptedArgs maps a component's flags to the options that mean the same. Such a flag must set its
// option, as kubeconfigs, certificates and the simulator's settings are made from the options.
func AdoptedArgs(component string) map[string]string {
	return map[string]map[string]string{
		componentname.KubeApiserver: {
			"secure-port":              "kubeApiserverPort",
			"bind-address":             "kubeApiserverBindAddress",
			"service-cluster-ip-range": "serviceCIDR",
			"etcd-prefix":              "etcdPrefix",
		},
		componentname.KwokController: {
			"enable-crds":                 "enableCRDs",
			"node-lease-duration-seconds": "nodeLeaseDurationSeconds",
		},
	}[component]
}
