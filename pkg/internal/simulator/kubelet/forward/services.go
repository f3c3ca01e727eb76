package forward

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
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// findService returns the Service that the API server means by host:port, or nil. The
// Service carries the list's resource version, from which a watch can start.
func findService(ctx context.Context, client kubernetes.Interface, address string) (*corev1.Service, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	services, err := client.CoreV1().Services("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list Services: %w", err)
	}
	found := choose(services.Items, func(service *corev1.Service) bool {
		return slices.Contains(service.Spec.ClusterIPs, host) ||
			service.Spec.Type == corev1.ServiceTypeExternalName && strings.EqualFold(service.Spec.ExternalName, host)
	})
	if found == nil {
		// The Service proxy calls an endpoint, as does all else under --enable-aggregator-routing.
		endpoints, err := client.DiscoveryV1().EndpointSlices("").List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("list EndpointSlices: %w", err)
		}
		owners := ownersOf(endpoints.Items, host, port)
		found = choose(services.Items, func(service *corev1.Service) bool {
			return slices.Contains(owners, service.Namespace+"/"+service.Name)
		})
	}
	if found != nil {
		found.ResourceVersion = services.ResourceVersion
	}
	return found, nil
}

// choose prefers an annotated Service, as several may share an endpoint or an external name.
func choose(services []corev1.Service, matches func(*corev1.Service) bool) *corev1.Service {
	var found *corev1.Service
	for index := range services {
		if service := &services[index]; matches(service) && (found == nil || targetOf(found) == "") {
			found = service
		}
	}
	return found
}

// ownersOf returns the Services with an endpoint, as NAMESPACE/NAME.
func ownersOf(all []discoveryv1.EndpointSlice, host, port string) []string {
	hasHost := func(endpoint discoveryv1.Endpoint) bool { return slices.Contains(endpoint.Addresses, host) }
	isPort := func(p discoveryv1.EndpointPort) bool { return p.Port != nil && strconv.Itoa(int(*p.Port)) == port }
	var owners []string
	for _, slice := range all {
		if slices.ContainsFunc(slice.Ports, isPort) && slices.ContainsFunc(slice.Endpoints, hasHost) {
			owners = append(owners, slice.Namespace+"/"+slice.Labels[discoveryv1.LabelServiceName])
		}
	}
	return owners
}

// shownAddresses lists the addresses of nodes, their pods and Services, which users may choose freely.
func shownAddresses(ctx context.Context, client corev1client.CoreV1Interface) ([]netip.Prefix, error) {
	nodes, err := client.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	services, err := client.Services("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list Services: %w", err)
	}
	var texts []string
	for _, node := range nodes.Items {
		texts = append(texts, node.Spec.PodCIDRs...)
		for _, address := range node.Status.Addresses {
			texts = append(texts, address.Address)
		}
	}
	for _, service := range services.Items {
		texts = append(texts, service.Spec.ClusterIPs...)
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			texts = append(texts, ingress.IP)
		}
	}
	var shown []netip.Prefix
	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			shown = append(shown, prefix)
		} else if address, err := netip.ParseAddr(text); err == nil {
			shown = append(shown, netip.PrefixFrom(address, address.BitLen()))
		}
	}
	return shown, nil
}
