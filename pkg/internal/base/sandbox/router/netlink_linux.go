package router

import (
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// linkTimeout limits the wait for what the kernel sets up in the background, which takes milliseconds.
const linkTimeout = 30 * time.Second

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
