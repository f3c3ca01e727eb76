package kubelet

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Addresses tells kubelets' addresses from the others that the API server calls.
type Addresses struct {
	// Port is that of a node that names none.
	Port int32
	// Nodes and Services are the cluster's ranges.
	Nodes, Services []netip.Prefix
}

// Has reports whether host:port is a kubelet's. The ranges decide the usual
// cases, a webhook's Service among them; the rest cost a list of the nodes.
func (a Addresses) Has(ctx context.Context, connect Connect, address string) (bool, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return false, err
	}
	ip, _ := netip.ParseAddr(host) // A name is in no range.
	holds := func(prefix netip.Prefix) bool { return prefix.Contains(ip) }
	switch usualPort := port == strconv.Itoa(int(a.Port)); {
	case usualPort && slices.ContainsFunc(a.Nodes, holds):
		return true, nil
	case !usualPort && slices.ContainsFunc(a.Services, holds):
		return false, nil
	}
	cluster, err := connect()
	if err != nil {
		return false, err
	}
	nodes, err := cluster.Core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool {
		return port == strconv.Itoa(int(cmp.Or(node.Status.DaemonEndpoints.KubeletEndpoint.Port, a.Port))) &&
			slices.ContainsFunc(node.Status.Addresses, func(own corev1.NodeAddress) bool { return own.Address == host })
	}), nil
}
