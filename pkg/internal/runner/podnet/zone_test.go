package podnet

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// fixedDirectory has Services of the namespace "ns", and the members of the one called "set".
type fixedDirectory struct {
	services map[string]corev1.ServiceSpec
	members  []member
}

func (d fixedDirectory) lookUpService(_ context.Context, name types.NamespacedName) (*corev1.Service, error) {
	spec, found := d.services[name.Name]
	if !found || name.Namespace != "ns" {
		return nil, nil
	}
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name.Name}, Spec: spec}, nil
}

func (d fixedDirectory) servicesAt(address netip.Addr) (found []*corev1.Service) {
	for name, spec := range d.services {
		if slices.Contains(spec.ClusterIPs, address.String()) {
			found = append(found, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}})
		}
	}
	return found
}

func (d fixedDirectory) membersOf(_ context.Context, object *corev1.Service) ([]member, error) {
	return slices.DeleteFunc(slices.Clone(d.members), func(m member) bool { return m.service != nameOf(object) }), nil
}

func (d fixedDirectory) headlessMembersAt(_ context.Context, address netip.Addr) ([]member, error) {
	return slices.DeleteFunc(slices.Clone(d.members), func(m member) bool { return m.address != address }), nil
}

func testZone() zone {
	alias := func(target string) corev1.ServiceSpec {
		return corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: target}
	}
	return zone{origin: "cluster.local.", cluster: fixedDirectory{
		services: map[string]corev1.ServiceSpec{
			"web":     {ClusterIPs: []string{"192.0.2.1", "2001:db8::1"}, Ports: []corev1.ServicePort{{Name: "http", Protocol: "TCP", Port: 80}}},
			"set":     {ClusterIP: "None"},
			"empty":   {ClusterIP: "None"},
			"inside":  alias("web.ns.svc.cluster.local"),
			"outside": alias("example.test"),
			"loop":    alias("loop.ns.svc.cluster.local."),
		},
		members: readyMembers(nil, membersIn([]*discoveryv1.EndpointSlice{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Labels: map[string]string{discoveryv1.LabelServiceName: "set"}},
			Ports:      []discoveryv1.EndpointPort{{Name: new("peer"), Protocol: new(corev1.ProtocolUDP), Port: new(int32(7))}},
			Endpoints: []discoveryv1.Endpoint{
				{Addresses: []string{"192.0.2.10"}, Hostname: new("set-0")},
				{Addresses: []string{"192.0.2.11"}},
				{Addresses: []string{"192.0.2.12"}, Hostname: new("set-2"), Conditions: discoveryv1.EndpointConditions{Ready: new(false)}},
			},
		}})),
	}}
}

func TestZone(t *testing.T) {
	// A tilde stands for ".ns.svc.cluster.local.".
	for question, want := range map[string]string{
		"A web~":                                "NOERROR 192.0.2.1",
		"A WEB.Ns.svc.Cluster.local.":           "NOERROR 192.0.2.1",
		"AAAA web~":                             "NOERROR 2001:db8::1",
		"MX web~":                               "NOERROR",
		"A missing~":                            "NXDOMAIN",
		"A web.other.svc.cluster.local.":        "NXDOMAIN",
		"A web.svc.cluster.local.":              "NXDOMAIN",
		"A web.ns~":                             "NXDOMAIN",
		"A a.b.c.web~":                          "NXDOMAIN",
		"SRV _http._tcp.web~":                   "NOERROR 0 100 80 web~",
		"SRV _http._udp.web~":                   "NXDOMAIN",
		"A set~":                                "NOERROR 192.0.2.10 192.0.2.11",
		"AAAA set~":                             "NOERROR",
		"A empty~":                              "NXDOMAIN",
		"A set-0.set~":                          "NOERROR 192.0.2.10",
		"A 192-0-2-11.set~":                     "NOERROR 192.0.2.11",
		"A set-2.set~":                          "NXDOMAIN",
		"SRV _peer._udp.set~":                   "NOERROR 0 100 7 set-0.set~ 0 100 7 192-0-2-11.set~",
		"A inside~":                             "NOERROR web~ 192.0.2.1",
		"CNAME inside~":                         "NOERROR web~",
		"A outside~":                            "NOERROR example.test.",
		"A loop~":                               "SERVFAIL",
		"A 192-0-2-9.ns.pod.cluster.local.":     "NOERROR 192.0.2.9",
		"AAAA 2001-db8--9.a.pod.cluster.local.": "NOERROR 2001:db8::9",
		"A web.ns.pod.cluster.local.":           "NXDOMAIN",
		"TXT dns-version.cluster.local.":        `NOERROR "1.1.0"`,
		"PTR 192.0.2.1":                         "NOERROR web~",
		"PTR 2001:db8::1":                       "NOERROR web~",
		"PTR 192.0.2.10":                        "NOERROR set-0.set~",
		"PTR 192.0.2.12":                        "NXDOMAIN",
		"A example.test.":                       "NXDOMAIN",
		"NS .":                                  "NXDOMAIN",
	} {
		t.Run(question, func(t *testing.T) {
			const suffix = ".ns.svc.cluster.local."
			kind, name, _ := strings.Cut(strings.ReplaceAll(question, "~", suffix), " ")
			if kind == "PTR" {
				name, _ = dns.ReverseAddr(name)
			}
			reply, err := testZone().answer(t.Context(), new(dns.Msg).SetQuestion(name, dns.StringToType[kind]))
			if err == nil {
				_, err = reply.Pack()
			}
			if err != nil {
				t.Fatal(err)
			}
			got := dns.RcodeToString[reply.Rcode]
			for _, record := range reply.Answer {
				got += " " + strings.TrimPrefix(record.String(), record.Header().String())
			}
			if got = strings.ReplaceAll(got, suffix, "~"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestFirstAddress(t *testing.T) {
	for host, want := range map[string]string{"web.ns.svc": "192.0.2.1", "inside.ns.svc.cluster.local": "192.0.2.1", "outside.ns.svc": "invalid IP", "localhost": "invalid IP"} {
		if got, err := testZone().firstAddress(t.Context(), host); got.String() != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", host, got, err, want)
		}
	}
}
