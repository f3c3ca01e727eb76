package podnet

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/endpointslice"
	"k8s.io/utils/ptr"
)

// member is an endpoint of a Service as DNS shows it, whether its pod runs or is simulated.
type member struct {
	service types.NamespacedName
	// hostname is its first label under the Service's name.
	hostname string
	address  netip.Addr
	ports    []discoveryv1.EndpointPort
	ready    bool
}

// dashed is an address as a DNS label.
func dashed(address netip.Addr) string {
	return strings.NewReplacer(".", "-", ":", "-").Replace(address.String())
}

func membersIn(all []*discoveryv1.EndpointSlice) []member {
	var members []member
	for _, slice := range all {
		for _, listed := range slice.Endpoints {
			for _, address := range parseAddresses(listed.Addresses...) {
				members = append(members, member{
					service: ownerOf(slice), hostname: cmp.Or(ptr.Deref(listed.Hostname, ""), dashed(address)),
					address: address, ports: slice.Ports, ready: ptr.Deref(listed.Conditions.Ready, true),
				})
			}
		}
	}
	return members
}

// runningMembers returns the running pods of a Service, which its slices may not show yet. The caller holds the mutex.
func (n *Network) runningMembers(object *corev1.Service) []member {
	var members []member
	for _, pod := range n.selectedBy(object) {
		var ports []discoveryv1.EndpointPort
		for _, port := range object.Spec.Ports {
			if number, err := endpointslice.FindPort(pod.object, &port); err == nil {
				ports = append(ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: ptr.To(int32(number))})
			}
		}
		for _, address := range pod.addresses {
			family, hostname := corev1.IPv6Protocol, dashed(address)
			if address.Is4() {
				family = corev1.IPv4Protocol
			}
			if pod.object.Spec.Subdomain == object.Name {
				hostname = cmp.Or(pod.object.Spec.Hostname, hostname)
			}
			if slices.Contains(object.Spec.IPFamilies, family) {
				members = append(members, member{service: nameOf(object), hostname: hostname, address: address, ports: ports, ready: isPublished(object, pod.object)})
			}
		}
	}
	return members
}

// readyMembers prefers what is known of a running pod to what a slice lists.
func readyMembers(running, listed []member) []member {
	listed = slices.DeleteFunc(listed, func(m member) bool {
		return slices.ContainsFunc(running, func(r member) bool { return r.service == m.service && r.address == m.address })
	})
	return slices.DeleteFunc(append(running, listed...), func(m member) bool { return !m.ready })
}

func (n *Network) membersOf(ctx context.Context, object *corev1.Service) ([]member, error) {
	listed, err := n.listSlices(ctx, object.Namespace, discoveryv1.LabelServiceName+"="+object.Name)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return readyMembers(n.runningMembers(object), membersIn(listed)), err
}

// headlessMembersAt returns the members of headless Services that have an address.
func (n *Network) headlessMembersAt(ctx context.Context, address netip.Addr) ([]member, error) {
	listed, err := n.listSlices(ctx, metav1.NamespaceAll, corev1.IsHeadlessService)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	var running []member
	for _, known := range n.services {
		if known.object.Spec.ClusterIP == corev1.ClusterIPNone {
			running = append(running, n.runningMembers(known.object)...)
			// A slice that a user wrote need not have the label.
			listed = append(listed, n.customSlicesOf(known.object)...)
		}
	}
	return slices.DeleteFunc(readyMembers(running, membersIn(listed)), func(m member) bool { return m.address != address }), err
}

// lookUpService returns nil if there is no such Service.
func (n *Network) lookUpService(ctx context.Context, name types.NamespacedName) (*corev1.Service, error) {
	if _, object := n.serviceNamed(name); object != nil {
		return object, nil
	}
	// A client may look up a Service that it has just created.
	_, err := n.refreshService(ctx, name)
	_, object := n.serviceNamed(name)
	return object, err
}
