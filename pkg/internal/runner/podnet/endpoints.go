package podnet

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/endpointslice"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// endpoint is a port of a running pod.
type endpoint struct {
	pod     *runningPod
	address netip.AddrPort
	// draining is true of a terminating pod that is still ready. It serves only if no other does.
	draining bool
}

// session is a client's affinity to a pod.
type session struct {
	pod     *runningPod
	expires time.Time
}

// endpointsOf returns the running pods that can serve a port of a Service in one family. The caller holds the mutex.
func (n *Network) endpointsOf(object *corev1.Service, custom []*discoveryv1.EndpointSlice, port corev1.ServicePort, isIPv4 bool) []endpoint {
	var found []endpoint
	add := func(pod *runningPod, address netip.Addr, number int, ready, serving bool) {
		if pod != nil && address.Is4() == isIPv4 && (ready || serving) {
			found = append(found, endpoint{pod: pod, address: netip.AddrPortFrom(address, uint16(number)), draining: !ready})
		}
	}
	for _, pod := range n.selectedBy(object) {
		if number, err := endpointslice.FindPort(pod.object, &port); err == nil {
			for _, address := range pod.addresses {
				add(pod, address, number, isPublished(object, pod.object), kubestatus.PodReady(pod.object))
			}
		}
	}
	for _, slice := range custom {
		index := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return p.Port != nil && ptr.Deref(p.Name, "") == port.Name })
		if index < 0 {
			continue
		}
		for _, listed := range slice.Endpoints {
			state := listed.Conditions
			for _, address := range parseAddresses(listed.Addresses...) {
				add(n.podAt(address), address, int(*slice.Ports[index].Port), ptr.Deref(state.Ready, true), ptr.Deref(state.Serving, true) && ptr.Deref(state.Terminating, false))
			}
		}
	}
	return found
}

// isPublished is the Ready condition that a pod has in a Service's EndpointSlices.
func isPublished(object *corev1.Service, pod *corev1.Pod) bool {
	return object.Spec.PublishNotReadyAddresses || kubestatus.PodReady(pod) && pod.DeletionTimestamp == nil
}

// candidates returns the endpoints for a client's connection to a frontend, in the order in which to try them.
// The API server is a client with no address.
func (n *Network) candidates(known *service, custom []*discoveryv1.EndpointSlice, to frontend, client netip.Addr) []endpoint {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	port, found := frontendsOf(known.object)[to]
	from := n.podAt(client)
	// The router would call itself without end if a frontend had the address of a pod that is cut off.
	if !found || from == nil && client.IsValid() {
		return nil
	}
	all := n.endpointsOf(known.object, custom, port, to.address.Addr().Is4())
	isLocal := ptr.Deref(known.object.Spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal
	if isLocal && from != nil && slices.Contains(known.object.Spec.ClusterIPs, to.address.Addr().String()) {
		all = slices.DeleteFunc(all, func(e endpoint) bool { return e.pod.object.Spec.NodeName != from.object.Spec.NodeName })
	}
	if slices.ContainsFunc(all, func(e endpoint) bool { return !e.draining }) {
		all = slices.DeleteFunc(all, func(e endpoint) bool { return e.draining })
	}
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	if known.object.Spec.SessionAffinity == corev1.ServiceAffinityClientIP && len(all) > 0 {
		known.keepSession(client, all)
	}
	return all
}

// keepSession moves the client's earlier endpoint to the front, and remembers the one in front.
func (s *service) keepSession(client netip.Addr, all []endpoint) {
	now := time.Now()
	for address, earlier := range s.sessions {
		if now.After(earlier.expires) {
			delete(s.sessions, address)
		}
	}
	if index := slices.IndexFunc(all, func(e endpoint) bool { return e.pod == s.sessions[client].pod }); index > 0 {
		all[0], all[index] = all[index], all[0]
	}
	seconds := corev1.DefaultClientIPServiceAffinitySeconds
	if config := s.object.Spec.SessionAffinityConfig; config != nil && config.ClientIP != nil {
		seconds = ptr.Deref(config.ClientIP.TimeoutSeconds, seconds)
	}
	s.sessions[client] = session{pod: all[0].pod, expires: now.Add(time.Duration(seconds) * time.Second)}
}
