package pod

import (
	"fmt"
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

// ownRange gives pods the first range of their node.
type ownRange struct{ Nodes }

func (ownRange) PodAddressWants(host node.Info) []ipam.Want {
	return []ipam.Want{{ipam.AddressIn(host.PodRanges[0])}}
}

func TestWhoHoldsTheOnlyAddress(t *testing.T) {
	const (
		address = "podIP: 10.0.0.1, podIPs: [{ip: 10.0.0.1}]"
		running = "{metadata: {uid: first}, status: {phase: Running, " + address + "}}"
		gone    = ""
		free    = "[10.0.0.1]"
		taken   = "[]no address is free in the node's pod ranges [10.0.0.1/32]"
	)
	host := node.Info{Addresses: granted.hostIPs, PodRanges: []netip.Prefix{netip.MustParsePrefix("10.0.0.1/32")}}
	for _, test := range []struct {
		name     string
		events   []string
		newcomer string
		want     string
	}{
		{"a running pod", []string{running}, `{}`, taken},
		{"a terminating pod", []string{`{metadata: {uid: first, deletionTimestamp: "2030-01-01T00:00:00Z"}, status: {` + address + `}}`}, `{}`, taken},
		{"not a deleted pod", []string{running, gone}, `{}`, free},
		{"not a finished pod", []string{running, `{metadata: {uid: first}, status: {phase: Succeeded, ` + address + `}}`}, `{}`, free},
		{"not a pod replaced during a gap in the watch", []string{running, `metadata: {uid: second}`}, `{}`, free},
		{"a host-network pod needs none", []string{running}, `spec: {hostNetwork: true}`, "[100.64.0.1]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := &Controller{nodes: ownRange{}, addresses: ipam.NewLedger()}
			var before *corev1.Pod
			for _, event := range test.events {
				var after *corev1.Pod
				if event != gone {
					after = parse(t, event)
				}
				c.trackAddresses(before, after)
				before = after
			}
			newcomer := parse(t, test.newcomer)
			c.trackAddresses(nil, newcomer)
			sandbox, err := c.sandbox(newcomer, host)
			if got := fmt.Sprint(sandbox.podIPs, sandbox.problem.message); err != nil || got != test.want {
				t.Errorf("got %s, %v; want %s", got, err, test.want)
			}
		})
	}
}
