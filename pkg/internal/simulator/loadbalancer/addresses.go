// Package loadbalancer assigns synthetic addresses to Services of type LoadBalancer.
package loadbalancer

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
)

// conditionType names the condition that tells an ingress of ours from one that someone else wrote.
const conditionType = "kwokctl.dev/LoadBalancerAssigned"

// addresses tracks the addresses in use. Those in a Service's status are recorded under its UID. Those
// that it was last assigned, whose watch event may not have arrived, are recorded under its name.
type addresses struct {
	taken *ipam.Ledger
	// cluster holds the cluster's own ranges, in case they reach into a pool.
	cluster *ipam.Ledger
}

func newAddresses(cluster []netip.Prefix) addresses {
	a := addresses{taken: ipam.NewLedger(), cluster: ipam.NewLedger()}
	a.cluster.Observe("cluster", cluster)
	return a
}

// track records what any Service shows, whoever wrote it.
func (a addresses) track(before, after *corev1.Service) {
	var shown []netip.Addr
	if after != nil {
		if shown = ingressOf(after); len(shown) > 0 {
			a.taken.Observe(after.UID, ipam.Single(shown))
		}
	}
	if before != nil && (len(shown) == 0 || before.UID != after.UID) {
		a.taken.Release(before.UID)
	}
}

func holder(key workloop.Key, family corev1.IPFamily) types.UID {
	return types.UID(key.String() + "/" + string(family))
}

// wanted returns the status that a Service, which is nil once deleted, should have. Calls must not overlap.
func (a addresses) wanted(key workloop.Key, service *corev1.Service) (corev1.ServiceStatus, error) {
	a.taken.Release(holder(key, corev1.IPv4Protocol))
	a.taken.Release(holder(key, corev1.IPv6Protocol))
	if service == nil {
		return corev1.ServiceStatus{}, nil
	}
	status, shown := *service.Status.DeepCopy(), ingressOf(service)
	var recorded string
	if condition := meta.FindStatusCondition(status.Conditions, conditionType); condition != nil {
		recorded = condition.Message
	}
	ours, sameRequest := recognize(service, recorded)
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.Spec.LoadBalancerClass != nil || !ours && len(status.LoadBalancer.Ingress) > 0 {
		if meta.RemoveStatusCondition(&status.Conditions, conditionType); ours {
			status.LoadBalancer.Ingress = nil
		}
		return status, nil
	}

	var assigned []netip.Addr
	for _, family := range service.Spec.IPFamilies {
		inFamily := func(addr netip.Addr) bool { return addr.Is6() == (family == corev1.IPv6Protocol) }
		var current, asked netip.Addr
		if index := slices.IndexFunc(shown, inFamily); index >= 0 {
			current = shown[index]
		}
		// If the requested address was in use at the time, the Service does not move to it later.
		if addr, ok := parse(service.Spec.LoadBalancerIP); ok && inFamily(addr) && (!sameRequest || !current.IsValid()) {
			asked = addr
		}
		addr, err := a.choose(holder(key, family), ipam.LoadBalancerPools(family), current, asked)
		if err != nil {
			return status, fmt.Errorf("find an address in %s: %w", ipam.LoadBalancerPools(family), err)
		}
		assigned = append(assigned, addr)
	}
	if !slices.Equal(assigned, shown) {
		status.LoadBalancer.Ingress = nil
		for _, addr := range assigned {
			status.LoadBalancer.Ingress = append(status.LoadBalancer.Ingress, corev1.LoadBalancerIngress{IP: addr.String()})
		}
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: conditionType, Status: metav1.ConditionTrue, Reason: "Simulated", Message: message(assigned, service.Spec.LoadBalancerIP),
	})
	return status, nil
}

// choose prefers the address asked for, then the current one, then any from the pools.
func (a addresses) choose(owner types.UID, pools []netip.Prefix, current, asked netip.Addr) (netip.Addr, error) {
	a.taken.Observe(owner, nil)
	if asked.IsValid() && asked != current {
		if _, err := a.taken.Allocate(owner, []ipam.Want{{ipam.AddressIn(netip.PrefixFrom(asked, asked.BitLen()))}}); err == nil {
			return asked, nil
		}
	}
	if current.IsValid() {
		a.taken.Observe(owner, ipam.Single([]netip.Addr{current}))
		return current, nil
	}
	var want ipam.Want
	for _, pool := range pools {
		source := ipam.AddressIn(pool)
		source.Outside = a.cluster
		want = append(want, source)
	}
	found, err := a.taken.Allocate(owner, []ipam.Want{want})
	if err != nil {
		return netip.Addr{}, err
	}
	return found[0].Addr(), nil
}

func message(assigned []netip.Addr, asked string) string {
	text := fmt.Sprintf("The simulator gave the addresses %v.", assigned)
	if asked != "" {
		text += fmt.Sprintf(" The Service asked for %.64q.", asked)
	}
	return text
}

// recognize tells from the recorded message whether we wrote a Service's
// ingress, and whether we did so for the address that it now asks for.
func recognize(service *corev1.Service, recorded string) (ours, sameRequest bool) {
	shown := ingressOf(service)
	ours = len(shown) == len(service.Status.LoadBalancer.Ingress) && strings.HasPrefix(recorded, message(shown, ""))
	return ours, recorded == message(shown, service.Spec.LoadBalancerIP)
}

func ingressOf(service *corev1.Service) []netip.Addr {
	var addrs []netip.Addr
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if addr, ok := parse(ingress.IP); ok {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

func parse(text string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(text)
	return addr.Unmap().WithZone(""), err == nil
}
