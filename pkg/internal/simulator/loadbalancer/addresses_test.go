package loadbalancer

import (
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

func TestServiceLifecycle(t *testing.T) {
	type service = corev1.Service
	ask := func(addr string) func(*service) { return func(s *service) { s.Spec.LoadBalancerIP = addr } }
	write := func(ingress corev1.LoadBalancerIngress) func(*service) {
		return func(s *service) { s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{ingress} }
	}
	nothing := func(*service) {}

	pool := newAddresses([]netip.Prefix{netip.MustParsePrefix("198.18.0.0/24")})
	services := map[string]*service{}
	for _, step := range []struct {
		name, service string
		edit          func(*service)
		want          string
	}{
		{"outside the cluster's ranges", "a", nothing, "198.18.1.0"},
		{"someone else's address", "b", write(corev1.LoadBalancerIngress{IP: "198.18.1.1"}), "198.18.1.1"},
		{"is not given again", "c", nothing, "198.18.1.2"},
		{"a second family", "a", func(s *service) { s.Spec.IPFamilies = append(s.Spec.IPFamilies, corev1.IPv6Protocol) }, "198.18.1.0 2001:2::1"},
		{"asking moves one family", "a", ask("192.0.2.1"), "192.0.2.1 2001:2::1"},
		{"asking for what is taken", "d", ask("192.0.2.1"), "198.18.1.3"},
		{"a new request", "a", ask("192.0.2.2"), "192.0.2.2 2001:2::1"},
		{"steady once that is free", "d", nothing, "198.18.1.3"},
		{"asking for nonsense", "e", ask("soon"), "198.18.1.4"},
		{"another type", "a", func(s *service) { s.Spec.Type = corev1.ServiceTypeClusterIP }, ""},
		{"frees its address", "f", ask("192.0.2.2"), "192.0.2.2"},
		{"another class", "g", func(s *service) { s.Spec.LoadBalancerClass = new("example.test/lb") }, ""},
		{"overwritten", "c", write(corev1.LoadBalancerIngress{Hostname: "lb.example.test"}), "lb.example.test"},
	} {
		before := services[step.service]
		if before == nil {
			before = &service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol}}}
			before.UID = types.UID(step.service)
		}
		after := before.DeepCopy()
		step.edit(after)
		// The second sync is for the event of the first one's write.
		for range 2 {
			pool.track(before, after)
			status, err := pool.wanted(workloop.Key{Name: step.service}, after)
			if err != nil {
				t.Fatalf("%s: %v", step.name, err)
			}
			var got []string
			for _, ingress := range status.LoadBalancer.Ingress {
				got = append(got, ingress.IP+ingress.Hostname)
			}
			if strings.Join(got, " ") != step.want {
				t.Fatalf("%s: got %v, want %s", step.name, got, step.want)
			}
			after.Status = status
		}
		services[step.service] = after
	}
}

func TestClusterThatCoversThePools(t *testing.T) {
	pool := newAddresses([]netip.Prefix{netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("2001::/16")})
	status, err := pool.wanted(workloop.Key{Name: "a"}, &corev1.Service{Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol},
	}})
	if got := status.LoadBalancer.Ingress; err != nil || len(got) != 2 || got[0].IP != "240.0.0.1" || got[1].IP != "100::1" {
		t.Errorf("got %v and error %v, want 240.0.0.1 and 100::1", got, err)
	}
}
