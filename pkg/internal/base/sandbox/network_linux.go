package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// linkTimeout limits the wait for what the kernel sets up in the background, which takes milliseconds.
const linkTimeout = 30 * time.Second

// routerAddress is the pods' gateway in the family of like, and the source of connections from the router.
func routerAddress(like netip.Addr) netip.Addr {
	if like.Is4() {
		return netip.MustParseAddr("169.254.1.1")
	}
	return netip.MustParseAddr("fd6b:776f:6b00::1")
}

// networks are the pods' network namespaces.
type networks struct {
	// ipv6Err is why the router has no IPv6. It matters only to pods with such an address.
	ipv6Err error

	mu        sync.Mutex
	byAddress map[netip.Addr]*network
	links     int
}

// newNetworks makes the supervisor's network namespace the router. All routes are in the local table,
// where a pod's route is more specific than the one that makes every address the router's own.
func newNetworks() (*networks, error) {
	loopback, err := linkUp("lo")
	if err != nil {
		return nil, fmt.Errorf("set up the router: %w", err)
	}
	route := func(everything netip.Addr, sysctls map[string]string) error {
		own := routerAddress(everything)
		if err := setPodSysctls(sysctls); err != nil {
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
	return &networks{ipv6Err: ipv6Err, byAddress: map[netip.Addr]*network{}}, nil
}

// acquire returns the network with these addresses, and makes it if no other pod has it.
func (n *networks) acquire(addresses []netip.Addr) (*network, error) {
	addresses, err := n.checked(addresses)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, address := range addresses {
		if shared := n.byAddress[address]; shared != nil {
			if !slices.Equal(shared.addresses, addresses) {
				return nil, fmt.Errorf("the address %s is in use by a pod with the addresses %v", address, shared.addresses)
			}
			shared.pods++
			return shared, nil
		}
	}
	n.links++
	created := &network{addresses: addresses, pods: 1}
	if err := created.setUp(fmt.Sprint("pod", n.links)); err != nil {
		_ = created.close()
		return nil, fmt.Errorf("set up the pod's network: %w", err)
	}
	for _, address := range addresses {
		n.byAddress[address] = created
	}
	return created, nil
}

// checked returns the addresses with IPv4 first.
func (n *networks) checked(addresses []netip.Addr) ([]netip.Addr, error) {
	var result []netip.Addr
	for _, address := range addresses {
		address = address.Unmap()
		switch {
		case !address.IsGlobalUnicast() || address == routerAddress(address):
			return nil, fmt.Errorf("a running pod cannot have the address %s", address)
		case slices.ContainsFunc(result, func(other netip.Addr) bool { return other.Is4() == address.Is4() }):
			return nil, fmt.Errorf("a pod has one address of each family, not %v", addresses)
		case address.Is6() && n.ipv6Err != nil:
			return nil, fmt.Errorf("the address %s needs a kernel with IPv6 turned on: %w", address, n.ipv6Err)
		}
		result = append(result, address)
	}
	slices.SortFunc(result, netip.Addr.Compare)
	return result, nil
}

func (n *networks) release(released *network) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if released.pods--; released.pods > 0 {
		return nil
	}
	for _, address := range released.addresses {
		delete(n.byAddress, address)
	}
	return released.close()
}

// network is a network namespace with a veth pair to the router.
type network struct {
	addresses []netip.Addr
	namespace *os.File
	// link is the router's end.
	link netlink.Link
	// pods is guarded by the mutex of networks.
	pods int

	mu        sync.Mutex
	connected bool
}

const podLink = "eth0"

func (n *network) setUp(linkName string) error {
	err := onOwnThread(func() (err error) {
		if n.namespace, err = newNamespace(unix.CLONE_NEWNET, "net"); err != nil {
			return err
		}
		if _, err := linkUp("lo"); err != nil {
			return err
		}
		return setPodSysctls(map[string]string{"net.ipv4.ip_unprivileged_port_start": "0", "net.ipv4.ping_group_range": "0 0"})
	})
	if err != nil {
		return err
	}
	// Without ARP a link sends to its own hardware address, so both ends have the same one, and nothing is ever looked up.
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.HardwareAddr = linkName, net.HardwareAddr{0x02, 'k', 'w', 'o', 'k', 0}
	attrs.NumTxQueues, attrs.NumRxQueues = 1, 1
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = podLink, attrs.HardwareAddr, netlink.NsFd(fdOf(n.namespace))
	if err := netlink.LinkAdd(veth); errors.Is(err, unix.EOPNOTSUPP) {
		return errors.New("the kernel has no veth devices: load them with `sudo modprobe veth`")
	} else if err != nil {
		return fmt.Errorf("create a veth pair: %w", err)
	}
	n.link = veth
	if err := cmp.Or(netlink.LinkSetARPOff(veth), netlink.LinkSetUp(veth), n.inside(n.setUpPodLink)); err != nil {
		return err
	}
	return n.setConnected(true)
}

func (n *network) setUpPodLink() error {
	link, err := netlink.LinkByName(podLink)
	if err != nil {
		return err
	}
	if err := cmp.Or(netlink.LinkSetARPOff(link), netlink.LinkSetUp(link)); err != nil {
		return err
	}
	for _, address := range n.addresses {
		if err := addAddress(link, address); err != nil {
			return err
		}
		route := &netlink.Route{LinkIndex: link.Attrs().Index, Gw: routerAddress(address).AsSlice(), Flags: int(netlink.FLAG_ONLINK)}
		if err := netlink.RouteAdd(route); err != nil {
			return fmt.Errorf("add the default route for %s: %w", address, err)
		}
	}
	return nil
}

// inside runs work on a thread in the namespace.
func (n *network) inside(work func() error) error {
	return onOwnThread(func() error {
		if err := enter(n.namespace); err != nil {
			return err
		}
		return work()
	})
}

func (n *network) setConnected(connected bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if connected == n.connected {
		return nil
	}
	var err error
	if connected {
		err = n.connect()
	} else {
		// The routes to the pod go with the link.
		err = netlink.LinkSetDown(n.link)
	}
	if err == nil {
		n.connected = connected
	}
	return err
}

func (n *network) connect() error {
	if err := netlink.LinkSetUp(n.link); err != nil {
		return err
	}
	if err := cmp.Or(awaitLink(n.link.Attrs().Name), n.inside(func() error { return awaitLink(podLink) })); err != nil {
		return err
	}
	for _, address := range n.addresses {
		err := netlink.RouteReplace(&netlink.Route{
			Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_LINK,
			LinkIndex: n.link.Attrs().Index, Dst: ipNet(address, address.BitLen()), Src: routerAddress(address).AsSlice(),
		})
		if err != nil {
			return fmt.Errorf("add the route to %s: %w", address, err)
		}
	}
	return nil
}

// close leaves the veth pair to the kernel, which removes it with the namespace. Deleting it here takes much longer.
func (n *network) close() error {
	defer closeAll(n.namespace)
	if n.link == nil {
		return nil
	}
	return netlink.LinkSetDown(n.link)
}

func linkUp(name string) (netlink.Link, error) {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return nil, err
	}
	return link, netlink.LinkSetUp(link)
}

// awaitLink waits until a link carries packets. One that is dropped earlier would delay a connection by a second.
func awaitLink(name string) error {
	return await("the link "+name, func() bool {
		link, err := netlink.LinkByName(name)
		return err == nil && link.Attrs().OperState == netlink.OperUp
	})
}

func addAddress(link netlink.Link, address netip.Addr) error {
	if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: ipNet(address, address.BitLen()), Flags: unix.IFA_F_NODAD}); err != nil {
		return fmt.Errorf("add the address %s: %w", address, err)
	}
	return await("the address "+address.String(), func() bool {
		routes, err := netlink.RouteGet(address.AsSlice())
		return err == nil && len(routes) > 0 && routes[0].Type == unix.RTN_LOCAL
	})
}

func await(what string, ready func() bool) error {
	for deadline := time.Now().Add(linkTimeout); !ready(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%s is not ready after %s", what, linkTimeout)
		}
	}
	return nil
}

func ipNet(address netip.Addr, bits int) *net.IPNet {
	return &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(bits, address.BitLen())}
}

// newSocket makes a socket in the calling thread's namespace, with the options that package net would give it.
func newSocket(family, socketType int) (*os.File, error) {
	fd, err := unix.Socket(family, socketType|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	if socketType == unix.SOCK_STREAM {
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	}
	if err == nil && family == unix.AF_INET6 {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("setsockopt", err)
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}
