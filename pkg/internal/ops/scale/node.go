package scale

import (
	"fmt"
	"math/big"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func nodeResource() Resource {
	return Resource{
		// No addresses by default: the simulator hands out ones that no other node has.
		defaults: `{
			"allocatable": {"cpu": 32, "memory": "256Gi", "pods": 110},
			"capacity": {},
			"nodeInfo": {"architecture": "amd64", "operatingSystem": "linux"},
			"podCIDRs": [],
			"nodeIPs": []
		}`,
		bind: bindNode,
		collection: func(client kubernetes.Interface, _ string) collection {
			return collectionOf(client.CoreV1().Nodes())
		},
	}
}

type nodeParams struct {
	Allocatable quantities            `json:"allocatable"`
	Capacity    quantities            `json:"capacity"`
	NodeInfo    corev1.NodeSystemInfo `json:"nodeInfo"`
	PodCIDRs    []string              `json:"podCIDRs"`
	NodeIPs     []string              `json:"nodeIPs"`
}

// nodeTemplate is the parsed nodeParams.
type nodeTemplate struct {
	status   corev1.NodeStatus
	podCIDRs []netip.Prefix
	nodeIPs  []netip.Addr
}

func bindNode(data []byte) (renderFunc, error) {
	var params nodeParams
	if err := decodeParams(data, &params, "allocatable, capacity, nodeInfo (a Node's status.nodeInfo), podCIDRs and nodeIPs"); err != nil {
		return nil, err
	}
	names := []string{"cpu", "memory", "pods", "storage", "ephemeral-storage", "hugepages-*", "attachable-volumes-*"}
	allocatable, err := params.Allocatable.parse("allocatable", names...)
	if err != nil {
		return nil, err
	}
	capacity, err := params.Capacity.parse("capacity", names...)
	if err != nil {
		return nil, err
	}
	t := nodeTemplate{status: corev1.NodeStatus{
		Allocatable: withFallback(allocatable, capacity),
		Capacity:    withFallback(capacity, allocatable),
		NodeInfo:    params.NodeInfo,
	}}
	for i, text := range params.PodCIDRs {
		cidr, err := netip.ParsePrefix(text)
		if err != nil || cidr.Addr().Is4In6() {
			return nil, fmt.Errorf(`podCIDRs[%d]: got %q, want a range such as "10.0.0.0/24"`, i, text)
		}
		if i > 1 || i == 1 && cidr.Addr().Is4() == t.podCIDRs[0].Addr().Is4() {
			return nil, fmt.Errorf("podCIDRs[%d]: a node has at most one IPv4 and one IPv6 range", i)
		}
		t.podCIDRs = append(t.podCIDRs, cidr.Masked())
	}
	for i, text := range params.NodeIPs {
		ip, err := netip.ParseAddr(text)
		if err != nil || ip.Zone() != "" {
			return nil, fmt.Errorf(`nodeIPs[%d]: got %q, want an address such as "192.0.2.1"`, i, text)
		}
		t.nodeIPs = append(t.nodeIPs, ip.Unmap())
	}
	return t.render, nil
}

func (t nodeTemplate) render(id identity) (object, error) {
	name, index := id.name, id.index
	info := t.status.NodeInfo
	node := &corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{
			Annotations: map[string]string{
				"kwok.x-k8s.io/node":                   "fake",
				"node.alpha.kubernetes.io/ttl":         "0",
				"metrics.k8s.io/resource-metrics-path": "/metrics/nodes/" + name + "/metrics/resource",
			},
			Labels: map[string]string{
				corev1.LabelArchStable:          info.Architecture,
				corev1.LabelOSStable:            info.OperatingSystem,
				corev1.LabelHostname:            name,
				"beta.kubernetes.io/arch":       info.Architecture,
				"beta.kubernetes.io/os":         info.OperatingSystem,
				"kubernetes.io/role":            "agent",
				"node-role.kubernetes.io/agent": "",
				"type":                          "kwok",
			},
		},
		Status: *t.status.DeepCopy(),
	}
	for _, cidr := range t.podCIDRs {
		start, ok := moveAddress(cidr.Addr(), index, cidr.Addr().BitLen()-cidr.Bits())
		if !ok {
			return nil, fmt.Errorf("podCIDRs: there are not %d more ranges after %s; start lower or use smaller ones", index, cidr)
		}
		node.Spec.PodCIDRs = append(node.Spec.PodCIDRs, netip.PrefixFrom(start, cidr.Bits()).String())
		node.Spec.PodCIDR = node.Spec.PodCIDRs[0]
	}
	for _, first := range t.nodeIPs {
		ip, ok := moveAddress(first, index, 0)
		if !ok {
			return nil, fmt.Errorf("nodeIPs: there are not %d more addresses after %s; start lower", index, first)
		}
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip.String()})
	}
	return node, nil
}

// moveAddress adds blocks of 2^hostBits addresses, unless that leaves the family.
func moveAddress(addr netip.Addr, blocks, hostBits int) (netip.Addr, bool) {
	bytes := addr.AsSlice()
	sum := new(big.Int).Lsh(big.NewInt(int64(blocks)), uint(hostBits))
	if sum.Add(sum, new(big.Int).SetBytes(bytes)).BitLen() > addr.BitLen() || sum.Sign() < 0 {
		return netip.Addr{}, false
	}
	return netip.AddrFromSlice(sum.FillBytes(bytes))
}
