package node

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// conflictDelay slows down two simulators that keep overwriting each other's endpoint.
const conflictDelay = 10 * time.Second

// Endpoint is a real server that serves the kubelet API of all nodes. Each field may be zero.
type Endpoint struct {
	IP       netip.Addr
	Hostname string
}

// published is the Endpoint that the simulator last wrote to a node's status.
type published struct {
	IP       string `json:"ip,omitempty"`
	Hostname string `json:"hostname,omitempty"`
	Port     int32  `json:"port,omitempty"`
}

// publishEndpoint fills in the address and port of the node's kubelet. It keeps what the user
// set, and replaces what an earlier simulator wrote, because a restarted pod has a new address.
func (d *draft) publishEndpoint(settings Settings, addrs []netip.Addr) {
	status, applied, wanted := &d.Status, &d.record.Published, settings.Endpoint
	ip := ""
	if wanted.IP.IsValid() {
		ip = wanted.IP.String()
	}
	updateAddress(status, corev1.NodeInternalIP, &applied.IP, ip)
	updateAddress(status, corev1.NodeHostName, &applied.Hostname, wanted.Hostname)
	if !hasAddress(status, corev1.NodeInternalIP) {
		for _, addr := range addrs {
			status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: addr.String()})
		}
	}
	// An API server prefers the host name by default, and the node's name does not resolve.
	if !hasAddress(status, corev1.NodeHostName) && ip == "" {
		status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: d.Name})
	}
	port := &status.DaemonEndpoints.KubeletEndpoint.Port
	if settings.ExternalCluster && (*port == 0 || *port == applied.Port) {
		*port, applied.Port = settings.KubeletPort, settings.KubeletPort
	}
	*port = cmp.Or(*port, settings.KubeletPort)
}

// updateAddress replaces the address that the simulator applied earlier, or adds one if the node has none of this type.
func updateAddress(status *corev1.NodeStatus, kind corev1.NodeAddressType, applied *string, wanted string) {
	if wanted == "" {
		return
	}
	if index := slices.Index(status.Addresses, corev1.NodeAddress{Type: kind, Address: *applied}); index >= 0 {
		status.Addresses[index].Address, *applied = wanted, wanted
	} else if !hasAddress(status, kind) {
		status.Addresses, *applied = append(status.Addresses, corev1.NodeAddress{Type: kind, Address: wanted}), wanted
	}
}

// endpointOverwritten reports whether an update replaced this simulator's endpoint with another simulator's.
func (s Settings) endpointOverwritten(before, after *corev1.Node) bool {
	if !s.ExternalCluster || before == nil || !s.Scope.contains(after) || before.UID != after.UID ||
		before.Status.DaemonEndpoints == after.Status.DaemonEndpoints && slices.Equal(before.Status.Addresses, after.Status.Addresses) {
		return false
	}
	was, is := readRecord(before).Published, readRecord(after).Published
	lost := func(own, was, is string) bool { return was == own && is != own && is != "" }
	return lost(s.Endpoint.IP.String(), was.IP, is.IP) || s.Endpoint.Hostname != "" && lost(s.Endpoint.Hostname, was.Hostname, is.Hostname) ||
		was.Port == s.KubeletPort && is.Port != was.Port && is.Port != 0
}
