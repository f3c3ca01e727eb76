package podnet

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/endpointslice"
)

// Route is an egress.Route to running pods and their Services. It returns nil for any other address, and for a
// Service that is forwarded. It reads from the API what its watches may not have delivered yet.
func (n *Network) Route(ctx context.Context, address string) (func(net.Conn), error) {
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, nil
	}
	// A Network that has stopped has no pods, and must leave every address to the other routes.
	if err := n.WaitReady(ctx); n.life.Err() != nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	ip, err := netip.ParseAddr(host)
	if err != nil {
		if ip, err = n.resolveExternalName(ctx, host); !ip.IsValid() {
			return nil, err
		}
	}
	n.mutex.Lock()
	pod := n.podAt(ip)
	n.mutex.Unlock()
	if pod != nil {
		return n.routeToPod(ctx, pod, netip.AddrPortFrom(ip, uint16(port)))
	}
	return n.routeToService(ctx, frontend{corev1.ProtocolTCP, netip.AddrPortFrom(ip, uint16(port))})
}

// resolveExternalName returns the address of a name in cluster DNS, or none if the name is another or is forwarded.
func (n *Network) resolveExternalName(ctx context.Context, host string) (netip.Addr, error) {
	if err := n.refreshServices(ctx, metav1.NamespaceAll); err != nil {
		return netip.Addr{}, fmt.Errorf("list Services: %w", err)
	}
	forwarded := n.servicesWhere(func(object *corev1.Service) bool {
		return strings.EqualFold(object.Spec.ExternalName, host) && forwardTarget(object) != ""
	})
	if len(forwarded) > 0 {
		return netip.Addr{}, nil
	}
	return n.zone().firstAddress(ctx, host)
}

// routeToPod serves the pod proxy, the Service proxy, and all else under --enable-aggregator-routing.
func (n *Network) routeToPod(ctx context.Context, pod *runningPod, address netip.AddrPort) (func(net.Conn), error) {
	n.mutex.Lock()
	object := pod.object
	n.mutex.Unlock()
	if err := n.refreshServices(ctx, object.Namespace); err != nil {
		return nil, fmt.Errorf("list Services: %w", err)
	}
	owners := n.servicesWhere(func(owner *corev1.Service) bool {
		return selects(owner, object) && slices.ContainsFunc(owner.Spec.Ports, func(port corev1.ServicePort) bool {
			number, err := endpointslice.FindPort(object, &port)
			return err == nil && number == int(address.Port())
		})
	})
	lives := []context.Context{pod.life}
	for _, owner := range owners {
		if forwardTarget(owner) != "" {
			return nil, nil
		}
		if known, _ := n.serviceNamed(nameOf(owner)); known != nil {
			lives = append(lives, known.life)
		}
	}
	server, _, err := n.dialFirst(ctx, []endpoint{{pod: pod, address: address}})
	if err != nil {
		return nil, fmt.Errorf("cannot reach pod %s: %w", nameOf(object), err)
	}
	return func(caller net.Conn) { join(caller, server, lives...) }, nil
}

func (n *Network) routeToService(ctx context.Context, to frontend) (func(net.Conn), error) {
	name, err := n.currentServiceAt(ctx, to.address.Addr())
	if err != nil {
		return nil, fmt.Errorf("find the Service at %s: %w", to.address.Addr(), err)
	}
	known, object := n.serviceNamed(name)
	if known == nil || forwardTarget(object) != "" {
		return nil, nil
	}
	candidates := n.candidates(known, n.customSlicesOf(object), to, netip.Addr{})
	if len(candidates) == 0 || candidates[0].draining {
		custom, hasRunningPods, err := n.refreshEndpoints(ctx, known)
		if err != nil {
			return nil, fmt.Errorf("find the endpoints of Service %s: %w", name, err)
		}
		if !hasRunningPods {
			return nil, nil
		}
		candidates = n.candidates(known, custom, to, netip.Addr{})
	}
	server, pod, err := n.dialFirst(ctx, candidates)
	if err != nil {
		return nil, fmt.Errorf("cannot reach port %d of Service %s: %w", to.address.Port(), name, err)
	}
	return func(caller net.Conn) { join(caller, server, known.life, pod.life) }, nil
}

// currentServiceAt returns the name of the Service with a cluster IP, if any. A new annotation is known afterwards.
func (n *Network) currentServiceAt(ctx context.Context, address netip.Addr) (types.NamespacedName, error) {
	for _, cached := range n.servicesAt(address) {
		exists, err := n.refreshService(ctx, nameOf(cached))
		if _, current := n.serviceNamed(nameOf(cached)); err != nil || exists && current != nil && current.UID == cached.UID {
			return nameOf(cached), err
		}
	}
	err := n.refreshServices(ctx, metav1.NamespaceAll)
	var newest *corev1.Service
	for _, found := range n.servicesAt(address) {
		if newest == nil || isNewer(found.ResourceVersion, newest.ResourceVersion) {
			newest = found
		}
	}
	if newest == nil {
		return types.NamespacedName{}, err
	}
	return nameOf(newest), err
}

// refreshEndpoints reads a Service's running pods and custom slices from the API.
func (n *Network) refreshEndpoints(ctx context.Context, known *service) (custom []*discoveryv1.EndpointSlice, hasRunningPods bool, err error) {
	n.mutex.Lock()
	name := nameOf(known.object)
	var podNames []string
	for _, pod := range n.selectedBy(known.object) {
		podNames = append(podNames, pod.object.Name)
	}
	n.mutex.Unlock()
	for _, podName := range podNames {
		// If this fails, the pod stays as its watch last saw it.
		if current, err := n.client.CoreV1().Pods(name.Namespace).Get(ctx, podName, metav1.GetOptions{}); err == nil {
			n.updatePod(current)
		}
	}
	custom, err = n.listSlices(ctx, name.Namespace, customSliceSelector+","+discoveryv1.LabelServiceName+"="+name.Name)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	hasRunningPods = len(podNames) > 0
	for _, listed := range membersIn(custom) {
		hasRunningPods = hasRunningPods || n.podAt(listed.address) != nil
	}
	return custom, hasRunningPods, err
}
