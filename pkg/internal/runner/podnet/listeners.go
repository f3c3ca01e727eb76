package podnet

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
)

// frontend is an address at which pods reach a Service. That of a node port is unspecified.
type frontend struct {
	protocol corev1.Protocol
	address  netip.AddrPort
}

// frontendsOf returns the frontends of a Service, each with its port.
func frontendsOf(object *corev1.Service) map[frontend]corev1.ServicePort {
	clusterIPs := parseAddresses(object.Spec.ClusterIPs...)
	if len(clusterIPs) == 0 {
		return nil
	}
	addresses := slices.Concat(clusterIPs, parseAddresses(object.Spec.ExternalIPs...))
	for _, ingress := range object.Status.LoadBalancer.Ingress {
		addresses = append(addresses, parseAddresses(ingress.IP)...)
	}
	addresses = slices.DeleteFunc(addresses, netip.Addr.IsUnspecified)
	frontends := map[frontend]corev1.ServicePort{}
	for _, port := range object.Spec.Ports {
		if port.Protocol == corev1.ProtocolSCTP {
			continue
		}
		for _, address := range addresses {
			frontends[frontend{port.Protocol, netip.AddrPortFrom(address, uint16(port.Port))}] = port
		}
		if port.NodePort == 0 || port.Protocol != corev1.ProtocolTCP {
			continue
		}
		// One socket serves all nodes, of which there may be thousands.
		for _, address := range clusterIPs {
			everyNode := netip.IPv6Unspecified()
			if address.Is4() {
				everyNode = netip.IPv4Unspecified()
			}
			frontends[frontend{port.Protocol, netip.AddrPortFrom(everyNode, uint16(port.NodePort))}] = port
		}
	}
	return frontends
}

// syncListeners listens on just those frontends of a Service that lead somewhere. The caller holds the mutex.
func (n *Network) syncListeners(known *service) {
	wanted, custom, target := frontendsOf(known.object), n.customSlicesOf(known.object), forwardTarget(known.object)
	if target != "" {
		if err := forward.Allows(n.settings.Forward, target); err != nil {
			n.logger.Info("running pods cannot reach a forwarded Service", "service", nameOf(known.object), "target", target, "reason", err)
			wanted = nil
		}
	}
	for to, port := range wanted {
		isServed := to.protocol == corev1.ProtocolTCP
		if target == "" {
			isServed = len(n.endpointsOf(known.object, custom, port, to.address.Addr().Is4())) > 0
		}
		if !isServed {
			delete(wanted, to)
		}
	}
	known.displaced = false
	n.closeListeners(known, wanted)
	for to := range wanted {
		if known.listeners[to] != nil || n.life.Err() != nil {
			continue
		}
		stop, err := n.listen(known, to, target)
		if err != nil {
			n.logger.Warn("listen for a Service", "service", nameOf(known.object), "address", to.address, "err", err)
			continue
		}
		known.listeners[to], n.taken[to] = stop, true
	}
}

// closeListeners also passes the frontends on to Services that wait for them.
func (n *Network) closeListeners(known *service, except map[frontend]corev1.ServicePort) {
	open := len(known.listeners)
	for to, stop := range known.listeners {
		if _, kept := except[to]; !kept {
			stop()
			delete(known.listeners, to)
			delete(n.taken, to)
		}
	}
	if len(known.listeners) == open {
		return
	}
	for _, other := range n.services {
		if other.displaced && other != known {
			n.syncListeners(other)
		}
	}
}

// listen returns the function that closes the listener. Its connections stay open.
func (n *Network) listen(known *service, to frontend, target string) (context.CancelFunc, error) {
	if n.taken[to] {
		known.displaced = true
		return nil, errors.New("another Service has that address and port")
	}
	object := known.object
	candidates := func(client net.Addr) []endpoint {
		return n.candidates(known, n.customSlicesOf(object), to, addressOf(client).Addr())
	}
	if to.protocol == corev1.ProtocolUDP {
		socket, err := n.router.ListenPacket(to.address)
		if err != nil {
			return nil, err
		}
		go (&datagramProxy{socket: socket, router: n.router, candidates: candidates}).serve()
		return n.closeAtEnd(socket), nil
	}
	return n.serveTCP(to.address, func(caller net.Conn) error {
		called := addressOf(caller.LocalAddr()).Addr()
		if to.address.Addr().IsUnspecified() && !slices.ContainsFunc(n.settings.NodeCIDRs, func(nodes netip.Prefix) bool { return nodes.Contains(called) }) {
			return errors.New("a node port was called at an address of no node")
		}
		if target != "" {
			process, err := forward.Dial(known.life, n.settings.Forward, n.client.CoreV1(), target, "the annotation")
			if err == nil {
				join(caller, process, known.life)
			}
			return err
		}
		server, pod, err := n.dialFirst(known.life, candidates(caller.RemoteAddr()))
		if err == nil {
			join(caller, server, known.life, pod.life)
		}
		return err
	})
}

// closeAtEnd closes a socket when the Network ends. The result closes it at once, so that its address can be used again.
func (n *Network) closeAtEnd(socket io.Closer) context.CancelFunc {
	cancel := context.AfterFunc(n.life, func() { _ = socket.Close() })
	return func() {
		cancel()
		_ = socket.Close()
	}
}

func addressOf(address net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(address.String()) // It is that of a TCP or UDP socket.
	return parsed
}
