package node

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// rivalPause keeps two simulators that each publish their own endpoint from writing without end.
const rivalPause = 10 * time.Second

// Endpoint is a real server that answers for the kubelets of all nodes. Each part may be zero.
type Endpoint struct {
	IP       netip.Addr
	Hostname string
}

// published is what the simulator has put in a node's status of a real server, which may move.
type published struct {
	IP       string `json:"ip,omitempty"`
	Hostname string `json:"hostname,omitempty"`
	Port     int32  `json:"port,omitempty"`
}

// publishEndpoint fills in where the node's kubelet is. What its author set is kept, while
// what an earlier simulator gave is replaced, as a restarted pod has a new address.
func (d *draft) publishEndpoint(settings Settings, addrs []netip.Addr) {
	status, given, wanted := &d.Status, &d.record.Published, settings.Endpoint
	ip := ""
	if wanted.IP.IsValid() {
		ip = wanted.IP.String()
	}
	followAddress(status, corev1.NodeInternalIP, &given.IP, ip)
	followAddress(status, corev1.NodeHostName, &given.Hostname, wanted.Hostname)
	if !hasAddress(status, corev1.NodeInternalIP) {
		for _, addr := range addrs {
			status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: addr.String()})
		}
	}
	// An API server prefers a host name by default, and the node's own would lead nowhere.
	if !hasAddress(status, corev1.NodeHostName) && ip == "" {
		status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: d.Name})
	}
	port := &status.DaemonEndpoints.KubeletEndpoint.Port
	if settings.Guest && (*port == 0 || *port == given.Port) {
		*port, given.Port = settings.KubeletPort, settings.KubeletPort
	}
	*port = cmp.Or(*port, settings.KubeletPort)
}

// followAddress gives the wanted address in place of the given one, or to a node that has none of its kind.
func followAddress(status *corev1.NodeStatus, kind corev1.NodeAddressType, given *string, wanted string) {
	if wanted == "" {
		return
	}
	if index := slices.Index(status.Addresses, corev1.NodeAddress{Type: kind, Address: *given}); index >= 0 {
		status.Addresses[index].Address, *given = wanted, wanted
	} else if !hasAddress(status, kind) {
		status.Addresses, *given = append(status.Addresses, corev1.NodeAddress{Type: kind, Address: wanted}), wanted
	}
}

// displaced reports whether an update has put another simulator's endpoint in the place of this one's.
func (s Settings) displaced(before, after *corev1.Node) bool {
	if !s.Guest || before == nil || !s.Scope.holds(after) || before.UID != after.UID ||
		before.Status.DaemonEndpoints == after.Status.DaemonEndpoints && slices.Equal(before.Status.Addresses, after.Status.Addresses) {
		return false
	}
	was, is := readRecord(before).Published, readRecord(after).Published
	lost := func(own, was, is string) bool { return was == own && is != own && is != "" }
	return lost(s.Endpoint.IP.String(), was.IP, is.IP) || s.Endpoint.Hostname != "" && lost(s.Endpoint.Hostname, was.Hostname, is.Hostname) ||
		was.Port == s.KubeletPort && is.Port != was.Port && is.Port != 0
}
