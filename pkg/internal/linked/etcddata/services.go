package etcddata

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

const (
	servicesPrefix = "services/specs/"
	apiService     = servicesPrefix + "default/kubernetes"
	rangesPrefix   = "servicecidrs/"
	defaultRange   = rangesPrefix + "kubernetes"
)

// moveServices gives each Service that is outside the cluster's ranges an address inside.
// The API server rebuilds its records of addresses before it is ready, so stale ones are only dropped.
func (f *adaptation) moveServices(stored *contents, ranges []netip.Prefix) error {
	f.edits["ranges/serviceips"], f.edits["ranges/secondaryserviceips"] = nil, nil
	if !slices.Equal(rangesIn(stored, defaultRange), ranges) {
		f.edits[defaultRange] = nil
	}
	// The first address is the API server's own, whose Service it makes anew.
	reserved := ranges[0].Masked().Addr().Next()
	if service, ok := decode[*corev1.Service](stored.value(apiService)); ok && service.Spec.ClusterIP != reserved.String() {
		for _, name := range []string{apiService, "services/endpoints/default/kubernetes", "endpointslices/default/kubernetes", "ipaddresses/" + service.Spec.ClusterIP} {
			f.edits[name] = nil
		}
	}
	pool := addressPool{ranges: ranges, taken: sets.New(reserved), next: map[netip.Prefix]netip.Addr{}}
	allowed, strays := slices.Clone(ranges), map[string]*corev1.Service{}
	for _, name := range stored.names {
		if strings.HasPrefix(name, rangesPrefix) && name != defaultRange {
			allowed = append(allowed, rangesIn(stored, name)...)
		}
	}
	fits := func(address netip.Addr) bool {
		return address != reserved && slices.ContainsFunc(allowed, func(r netip.Prefix) bool { return isUsable(r, address) })
	}
	for _, name := range stored.names {
		if !strings.HasPrefix(name, servicesPrefix) || name == apiService {
			continue
		}
		if service, ok := decode[*corev1.Service](stored.value(name)); ok {
			for _, address := range clusterIPs(service) {
				if pool.taken.Insert(address); !fits(address) {
					strays[name] = service
				}
			}
		}
	}
	for _, name := range stored.names {
		service := strays[name]
		if service == nil {
			continue
		}
		for index, old := range clusterIPs(service) {
			if fits(old) {
				continue
			}
			address, ok := pool.take(old.Is6())
			if !ok {
				return fmt.Errorf("the cluster's Service range has no address for Service %s/%s in place of %s: use a cluster whose --service-cidr holds that address",
					service.Namespace, service.Name, old)
			}
			f.edits["ipaddresses/"+old.String()] = nil
			service.Spec.ClusterIPs[index] = address.String()
		}
		service.Spec.ClusterIP = service.Spec.ClusterIPs[0]
		if err := f.edit(name, service); err != nil {
			return err
		}
	}
	if len(strays) > 0 {
		f.warnings = append(f.warnings, fmt.Sprintf("the snapshot has another Service range, so the cluster IP of %s changes; a cluster with the same --service-cidr keeps them", ui.Count(len(strays), "Service")))
	}
	return nil
}

func rangesIn(stored *contents, name string) []netip.Prefix {
	var ranges []netip.Prefix
	if object, ok := decode[*networkingv1.ServiceCIDR](stored.value(name)); ok {
		for _, text := range object.Spec.CIDRs {
			if prefix, err := netip.ParsePrefix(text); err == nil {
				ranges = append(ranges, prefix)
			}
		}
	}
	return ranges
}

// clusterIPs is empty for a headless Service.
func clusterIPs(service *corev1.Service) []netip.Addr {
	if len(service.Spec.ClusterIPs) == 0 {
		service.Spec.ClusterIPs = []string{service.Spec.ClusterIP} // Stored before dual stack.
	}
	var addresses []netip.Addr
	for _, text := range service.Spec.ClusterIPs {
		address, err := netip.ParseAddr(text)
		if err != nil {
			return nil
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// isUsable leaves out a range's own address, and IPv4's broadcast address.
func isUsable(within netip.Prefix, address netip.Addr) bool {
	return within.Contains(address) && within.Contains(address.Prev()) && (address.Is6() || within.Contains(address.Next()))
}

// addressPool hands out the lowest free addresses of a cluster's ranges.
type addressPool struct {
	ranges []netip.Prefix
	taken  sets.Set[netip.Addr]
	next   map[netip.Prefix]netip.Addr
}

func (p addressPool) take(ipv6 bool) (netip.Addr, bool) {
	for _, within := range p.ranges {
		if within.Addr().Is6() != ipv6 {
			continue
		}
		address, begun := p.next[within]
		if !begun {
			address = within.Masked().Addr().Next()
		}
		for p.taken.Has(address) {
			address = address.Next()
		}
		p.next[within] = address.Next()
		return address, isUsable(within, address)
	}
	return netip.Addr{}, false
}
