package router

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/namespace"
)

// Address is the pods' gateway in the family of like, and the source of connections from the router.
func Address(like netip.Addr) netip.Addr {
	if like.Is4() {
		return netip.MustParseAddr("169.254.1.1")
	}
	return netip.MustParseAddr("fd6b:776f:6b00::1")
}

// Router holds the pods' networks.
type Router struct {
	// ipv6Err is why the router has no IPv6. It matters only to pods with such an address.
	ipv6Err error

	mu        sync.Mutex
	byAddress map[netip.Addr]*Network
	links     int
}

// New makes the process's network namespace the router. All routes are in the local table,
// where a pod's route is more specific than the one that makes every address the router's own.
func New() (*Router, error) {
	loopback, err := linkUp("lo")
	if err != nil {
		return nil, fmt.Errorf("set up the router: %w", err)
	}
	route := func(everything netip.Addr, sysctls map[string]string) error {
		own := Address(everything)
		if err := namespace.SetSysctls(sysctls); err != nil {
			return err
		}
		if err := addAddress(loopback, own); err != nil {
			return err
		}
		return netlink.RouteAdd(&netlink.Route{
			Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST,
			LinkIndex: loopback.Attrs().Index, Dst: ipNet(everything, 0), Src: own.AsSlice(),
		})
	}
	// Without a limit on ICMP errors, UDP too is always refused at once.
	err = route(netip.IPv4Unspecified(), map[string]string{
		"net.ipv4.ip_forward": "1", "net.ipv4.ip_nonlocal_bind": "1", "net.ipv4.ip_unprivileged_port_start": "0", "net.ipv4.icmp_ratemask": "0",
	})
	if err != nil {
		return nil, fmt.Errorf("set up the router: %w", err)
	}
	ipv6Err := route(netip.IPv6Unspecified(), map[string]string{
		"net.ipv6.conf.all.disable_ipv6": "0", "net.ipv6.conf.all.forwarding": "1", "net.ipv6.ip_nonlocal_bind": "1", "net.ipv6.icmp.ratemask": "\n",
	})
	return &Router{ipv6Err: ipv6Err, byAddress: map[netip.Addr]*Network{}}, nil
}

// Acquire returns the network with these addresses, and makes it if no other pod has it.
func (r *Router) Acquire(addresses []netip.Addr) (*Network, error) {
	addresses, err := r.checked(addresses)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, address := range addresses {
		if shared := r.byAddress[address]; shared != nil {
			if !slices.Equal(shared.addresses, addresses) {
				return nil, fmt.Errorf("the address %s is in use by a pod with the addresses %v", address, shared.addresses)
			}
			shared.pods++
			return shared, nil
		}
	}
	r.links++
	created := &Network{addresses: addresses, pods: 1}
	if err := created.setUp(fmt.Sprint("pod", r.links)); err != nil {
		_ = created.close()
		return nil, fmt.Errorf("set up the pod's network: %w", err)
	}
	for _, address := range addresses {
		r.byAddress[address] = created
	}
	return created, nil
}

// checked returns the addresses with IPv4 first.
func (r *Router) checked(addresses []netip.Addr) ([]netip.Addr, error) {
	var result []netip.Addr
	for _, address := range addresses {
		address = address.Unmap()
		switch {
		case !address.IsGlobalUnicast() || address == Address(address):
			return nil, fmt.Errorf("a running pod cannot have the address %s", address)
		case slices.ContainsFunc(result, func(other netip.Addr) bool { return other.Is4() == address.Is4() }):
			return nil, fmt.Errorf("a pod has one address of each family, not %v", addresses)
		case address.Is6() && r.ipv6Err != nil:
			return nil, fmt.Errorf("the address %s needs a kernel with IPv6 turned on: %w", address, r.ipv6Err)
		}
		result = append(result, address)
	}
	slices.SortFunc(result, netip.Addr.Compare)
	return result, nil
}

// Release undoes one Acquire. After the last, the addresses are refused and free for another pod.
func (r *Router) Release(released *Network) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if released.pods--; released.pods > 0 {
		return nil
	}
	for _, address := range released.addresses {
		delete(r.byAddress, address)
	}
	return released.close()
}
