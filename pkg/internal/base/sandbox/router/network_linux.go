package router

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/namespace"
)

// Network is a network namespace with a veth pair to the router.
type Network struct {
	addresses []netip.Addr
	file      *os.File
	// link is the router's end.
	link netlink.Link
	// pods is guarded by the mutex of Router.
	pods int

	mu        sync.Mutex
	connected bool
}

const podLink = "eth0"

func (n *Network) setUp(linkName string) error {
	err := namespace.OnOwnThread(func() (err error) {
		if n.file, err = namespace.New(unix.CLONE_NEWNET, "net"); err != nil {
			return err
		}
		if _, err := linkUp("lo"); err != nil {
			return err
		}
		return namespace.SetSysctls(map[string]string{"net.ipv4.ip_unprivileged_port_start": "0", "net.ipv4.ping_group_range": "0 0"})
	})
	if err != nil {
		return err
	}
	// Without ARP a link sends to its own hardware address, so both ends have the same one, and nothing is ever looked up.
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.HardwareAddr = linkName, net.HardwareAddr{0x02, 'k', 'w', 'o', 'k', 0}
	attrs.NumTxQueues, attrs.NumRxQueues = 1, 1
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = podLink, attrs.HardwareAddr, netlink.NsFd(int(n.file.Fd()))
	if err := netlink.LinkAdd(veth); errors.Is(err, unix.EOPNOTSUPP) {
		return errors.New("the kernel has no veth devices: load them with `sudo modprobe veth`")
	} else if err != nil {
		return fmt.Errorf("create a veth pair: %w", err)
	}
	n.link = veth
	if err := cmp.Or(netlink.LinkSetARPOff(veth), netlink.LinkSetUp(veth), n.inside(n.setUpPodLink)); err != nil {
		return err
	}
	return n.SetConnected(true)
}

func (n *Network) setUpPodLink() error {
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
		route := &netlink.Route{LinkIndex: link.Attrs().Index, Gw: Address(address).AsSlice(), Flags: int(netlink.FLAG_ONLINK)}
		if err := netlink.RouteAdd(route); err != nil {
			return fmt.Errorf("add the default route for %s: %w", address, err)
		}
	}
	return nil
}

// Enter moves the calling thread into the network.
func (n *Network) Enter() error { return namespace.Enter(n.file) }

// NewSocket makes a socket in the network.
func (n *Network) NewSocket(family, socketType int) (socket *os.File, err error) {
	err = n.inside(func() (err error) {
		socket, err = NewSocket(family, socketType)
		return err
	})
	return socket, err
}

// inside runs work on a thread in the namespace.
func (n *Network) inside(work func() error) error {
	return namespace.OnOwnThread(func() error {
		if err := n.Enter(); err != nil {
			return err
		}
		return work()
	})
}

// SetConnected takes the link to the router up or down.
func (n *Network) SetConnected(connected bool) error {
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

func (n *Network) connect() error {
	if err := netlink.LinkSetUp(n.link); err != nil {
		return err
	}
	if err := cmp.Or(awaitLink(n.link.Attrs().Name), n.inside(func() error { return awaitLink(podLink) })); err != nil {
		return err
	}
	for _, address := range n.addresses {
		err := netlink.RouteReplace(&netlink.Route{
			Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_LINK,
			LinkIndex: n.link.Attrs().Index, Dst: ipNet(address, address.BitLen()), Src: Address(address).AsSlice(),
		})
		if err != nil {
			return fmt.Errorf("add the route to %s: %w", address, err)
		}
	}
	return nil
}

// close leaves the veth pair to the kernel, which removes it with the namespace. Deleting it here takes much longer.
func (n *Network) close() error {
	defer func() { _ = n.file.Close() }()
	if n.link == nil {
		return nil
	}
	return netlink.LinkSetDown(n.link)
}

// NewSocket makes a socket in the calling thread's namespace, with the options that package net would give it.
func NewSocket(family, socketType int) (*os.File, error) {
	fd, err := unix.Socket(family, socketType|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	if socketType == unix.SOCK_STREAM {
		// SO_REUSEPORT lets a listener on all addresses share its port with those on single ones, which win.
		err = cmp.Or(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1))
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
