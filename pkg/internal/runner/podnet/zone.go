package podnet

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

const (
	recordTTL = 5
	// schemaVersion is that of the Kubernetes DNS specification.
	schemaVersion = "1.1.0"
	// maxAliases ends a loop of ExternalName Services.
	maxAliases = 8
)

// directory is what DNS needs to know of a cluster.
type directory interface {
	lookUpService(context.Context, types.NamespacedName) (*corev1.Service, error)
	servicesAt(netip.Addr) []*corev1.Service
	membersOf(context.Context, *corev1.Service) ([]member, error)
	headlessMembersAt(context.Context, netip.Addr) ([]member, error)
}

// zone answers by the Kubernetes DNS specification. No other name exists, and no other server is asked.
type zone struct {
	// origin is the cluster's domain with a final dot.
	origin  string
	cluster directory
}

func (z zone) answer(ctx context.Context, query *dns.Msg) (*dns.Msg, error) {
	reply := new(dns.Msg).SetReply(query)
	// Some resolvers skip a server that offers no recursion.
	reply.Authoritative, reply.RecursionAvailable = true, true
	if query.Opcode != dns.OpcodeQuery || len(query.Question) != 1 || query.Question[0].Qclass != dns.ClassINET {
		reply.Rcode = dns.RcodeNotImplemented
		return reply, nil
	}
	question := query.Question[0]
	for name := question.Name; len(reply.Answer) < maxAliases; {
		records, exists, err := z.recordsAt(ctx, name)
		if err != nil {
			return nil, err
		}
		if !exists && len(reply.Answer) == 0 {
			reply.Rcode = dns.RcodeNameError
		}
		if len(records) == 1 && question.Qtype != dns.TypeCNAME {
			if alias, ok := records[0].(*dns.CNAME); ok {
				reply.Answer, name = append(reply.Answer, alias), alias.Target
				continue
			}
		}
		records = slices.DeleteFunc(records, func(record dns.RR) bool {
			return record.Header().Rrtype != question.Qtype && question.Qtype != dns.TypeANY
		})
		reply.Answer = append(reply.Answer, dns.Dedup(records, nil)...)
		if len(reply.Answer) == 0 && dns.IsSubDomain(z.origin, name) {
			reply.Ns = []dns.RR{z.authority()}
		}
		return reply, nil
	}
	return new(dns.Msg).SetRcode(query, dns.RcodeServerFailure), nil
}

// firstAddress returns an address of a host, or none.
func (z zone) firstAddress(ctx context.Context, host string) (netip.Addr, error) {
	if strings.HasSuffix(host, ".svc") {
		host += "." + z.origin
	}
	reply, err := z.answer(ctx, new(dns.Msg).SetQuestion(dns.Fqdn(host), dns.TypeANY))
	if err != nil {
		return netip.Addr{}, err
	}
	for _, record := range reply.Answer {
		if kind := record.Header().Rrtype; kind == dns.TypeA || kind == dns.TypeAAAA {
			return netip.ParseAddr(dns.Field(record, 1))
		}
	}
	return netip.Addr{}, nil
}

// recordsAt returns a name's records of all types. A name may exist and have none.
func (z zone) recordsAt(ctx context.Context, name string) (records []dns.RR, exists bool, err error) {
	lower := strings.ToLower(name)
	if !dns.IsSubDomain(z.origin, lower) {
		records, err = z.pointers(ctx, name)
		return records, len(records) > 0, err
	}
	// The labels are reversed: "svc" or "pod", the namespace, the Service, and what is below it.
	labels := dns.SplitDomainName(lower)
	slices.Reverse(labels)
	switch labels = labels[dns.CountLabel(z.origin):]; {
	case len(labels) == 0:
		return []dns.RR{z.authority()}, true, nil
	case len(labels) == 1 && labels[0] == "dns-version":
		return []dns.RR{&dns.TXT{Hdr: header(name, dns.TypeTXT), Txt: []string{schemaVersion}}}, true, nil
	case labels[0] != "svc" && labels[0] != "pod":
		return nil, false, nil
	case len(labels) == 1:
		return nil, true, nil
	case len(labels) == 2:
		// A resolver may end its search at a name that exists, and "NAME.svc" is on every pod's search path.
		return nil, false, nil
	case labels[0] == "svc":
		return z.serviceRecords(ctx, name, types.NamespacedName{Namespace: labels[1], Name: labels[2]}, labels[3:])
	case len(labels) == 3:
		for _, address := range parseAddresses(strings.ReplaceAll(labels[2], "-", "."), strings.ReplaceAll(labels[2], "-", ":")) {
			records = append(records, addressRecord(name, address))
		}
	}
	return records, len(records) > 0, nil
}

// serviceRecords serves a Service's name, a host below it, or "_PORT._PROTOCOL" below it, whose labels are reversed.
func (z zone) serviceRecords(ctx context.Context, name string, service types.NamespacedName, below []string) (records []dns.RR, exists bool, err error) {
	if len(below) > 2 || len(validation.IsDNS1123Label(service.Namespace))+len(validation.IsDNS1123Label(service.Name)) > 0 {
		return nil, false, nil
	}
	object, err := z.cluster.lookUpService(ctx, service)
	if object == nil {
		return nil, false, err
	}
	if object.Spec.Type == corev1.ServiceTypeExternalName {
		if len(below) > 0 {
			return nil, false, nil
		}
		return []dns.RR{&dns.CNAME{Hdr: header(name, dns.TypeCNAME), Target: dns.Fqdn(object.Spec.ExternalName)}}, true, nil
	}
	addPort := func(portName string, protocol corev1.Protocol, number int32, target string) {
		if len(below) == 0 || slices.Equal(below, []string{"_" + strings.ToLower(string(protocol)), "_" + portName}) {
			records = append(records, &dns.SRV{Hdr: header(name, dns.TypeSRV), Weight: 100, Port: uint16(number), Target: target})
		}
	}
	if object.Spec.ClusterIP != corev1.ClusterIPNone && len(below) != 1 {
		for _, port := range object.Spec.Ports {
			addPort(port.Name, port.Protocol, port.Port, z.nameOf(service))
		}
		if len(below) == 0 {
			for _, address := range parseAddresses(object.Spec.ClusterIPs...) {
				records = append(records, addressRecord(name, address))
			}
		}
		return records, len(records) > 0, nil
	}
	members, err := z.cluster.membersOf(ctx, object)
	for _, m := range members {
		if len(below) == 0 || len(below) == 1 && below[0] == m.hostname {
			records = append(records, addressRecord(name, m.address))
		}
		for _, port := range m.ports {
			if port.Port != nil {
				addPort(ptr.Deref(port.Name, ""), ptr.Deref(port.Protocol, corev1.ProtocolTCP), *port.Port, m.hostname+"."+z.nameOf(service))
			}
		}
	}
	return records, len(records) > 0, err
}

// pointers returns the PTR records of a cluster IP, or of a headless Service's endpoint.
func (z zone) pointers(ctx context.Context, name string) ([]dns.RR, error) {
	address := reversedAddress(strings.ToLower(name))
	if !address.IsValid() {
		return nil, nil
	}
	var records []dns.RR
	for _, object := range z.cluster.servicesAt(address) {
		records = append(records, &dns.PTR{Hdr: header(name, dns.TypePTR), Ptr: z.nameOf(nameOf(object))})
	}
	if len(records) > 0 {
		return records, nil
	}
	members, err := z.cluster.headlessMembersAt(ctx, address)
	for _, m := range members {
		records = append(records, &dns.PTR{Hdr: header(name, dns.TypePTR), Ptr: m.hostname + "." + z.nameOf(m.service)})
	}
	return records, err
}

// reversedAddress returns the address that a name under in-addr.arpa or ip6.arpa stands for, or none.
func reversedAddress(name string) netip.Addr {
	var text string
	if rest, found := strings.CutSuffix(name, ".in-addr.arpa."); found {
		parts := strings.Split(rest, ".")
		slices.Reverse(parts)
		text = strings.Join(parts, ".")
	} else if rest, found := strings.CutSuffix(name, ".ip6.arpa."); found {
		digits := strings.Split(rest, ".")
		slices.Reverse(digits)
		var groups []string
		for group := range slices.Chunk(digits, 4) {
			groups = append(groups, strings.Join(group, ""))
		}
		text = strings.Join(groups, ":")
	}
	address, _ := netip.ParseAddr(text)
	return address
}

func (z zone) nameOf(service types.NamespacedName) string {
	return service.Name + "." + service.Namespace + ".svc." + z.origin
}

func (z zone) authority() dns.RR {
	return &dns.SOA{
		Hdr: header(z.origin, dns.TypeSOA), Ns: "ns.dns." + z.origin, Mbox: "hostmaster." + z.origin,
		Serial: 1, Refresh: 3600, Retry: 600, Expire: 86400, Minttl: recordTTL,
	}
}

func header(name string, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: kind, Class: dns.ClassINET, Ttl: recordTTL}
}

func addressRecord(name string, address netip.Addr) dns.RR {
	if address.Is4() {
		return &dns.A{Hdr: header(name, dns.TypeA), A: address.AsSlice()}
	}
	return &dns.AAAA{Hdr: header(name, dns.TypeAAAA), AAAA: address.AsSlice()}
}
