package stage

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func TestAPatchOfADualStackNode(t *testing.T) {
	internal := func(address string) corev1.NodeAddress {
		return corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address}
	}
	four, six, name := internal("192.0.2.1"), internal("2001:db8::1"), corev1.NodeAddress{Type: corev1.NodeHostName, Address: "n"}
	for title, test := range map[string]struct {
		addresses string
		want      []corev1.NodeAddress
	}{
		"that repeats them":    {"{{ toJson .status.addresses }}", []corev1.NodeAddress{four, six, name}},
		"that gives the first": {"[{type: InternalIP, address: 192.0.2.1}]", []corev1.NodeAddress{four, six, name}},
		"that gives one type": {
			"[{type: InternalIP, address: 192.0.2.2}, {type: InternalIP, address: \"2001:db8::2\"}]",
			[]corev1.NodeAddress{internal("192.0.2.2"), internal("2001:db8::2"), name},
		},
		"with its own directive": {
			"[{type: InternalIP, address: 192.0.2.1}, {type: InternalIP, address: \"2001:db8::1\"}, {$patch: replace}]",
			[]corev1.NodeAddress{four, six},
		},
	} {
		t.Run(title, func(t *testing.T) {
			s := mustCompile(t, "resourceRef: {kind: Node}\nnext: {statusTemplate: 'addresses: "+test.addresses+"'}")
			before, err := NewObject(&corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{four, six, name}}})
			if err != nil {
				t.Fatal(err)
			}
			after := s.tryOn(before)
			if after == nil {
				t.Fatal("the patch failed")
			}
			if diff := cmp.Diff(test.want, after.typed.(*corev1.Node).Status.Addresses); diff != "" {
				t.Errorf("addresses (-want +got):\n%s", diff)
			}
		})
	}
}
