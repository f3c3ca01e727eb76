package kubelet

import (
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestAddresses(t *testing.T) {
	addresses := Addresses{
		Port:  10250,
		Nodes: []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10")}, Services: []netip.Prefix{netip.MustParsePrefix("10.128.0.0/16")},
	}
	node := &corev1.Node{Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "2001:db8::7"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: 99}},
	}}
	for name, test := range map[string]struct {
		address     string
		want, lists bool
	}{
		"an address of ours":     {"100.64.0.1:10250", true, false},
		"a Service":              {"10.128.0.9:443", false, false},
		"set by the user":        {"[2001:db8::7]:99", true, true},
		"another port of a node": {"[2001:db8::7]:10250", false, true},
		"a pod":                  {"10.0.0.1:10250", false, true},
	} {
		t.Run(name, func(t *testing.T) {
			client := fake.NewClientset(node)
			got, err := addresses.Has(t.Context(), func() (*Cluster, error) { return &Cluster{Core: client.CoreV1()}, nil }, test.address)
			if err != nil || got != test.want || (len(client.Actions()) > 0) != test.lists {
				t.Errorf("got %t, %v after %v", got, err, client.Actions())
			}
		})
	}
}
