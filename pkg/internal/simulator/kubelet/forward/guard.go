package forward

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// guard turns an annotation into addresses that are safe to dial. It dials nothing itself.
type guard struct {
	simconfig.ForwardPolicy
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// shown lists what the cluster's objects show as their addresses, which may lie outside Synthetic.
	shown func(context.Context) ([]netip.Prefix, error)
}

// permit returns IP addresses, so that a name cannot resolve to another one between the check and the dial.
func (g guard) permit(ctx context.Context, target string) ([]netip.AddrPort, error) {
	host, number, err := net.SplitHostPort(strings.TrimSpace(target))
	port, portErr := strconv.ParseUint(number, 10, 16)
	if err != nil || portErr != nil || host == "" || port == 0 {
		return nil, errors.New("want HOST:PORT, as in 127.0.0.1:9443")
	}
	if slices.Contains(g.Closed, uint32(port)) {
		return nil, fmt.Errorf("port %d is that of the cluster's own etcd or daemon; choose another", port)
	}
	addresses, err := g.addressesOf(ctx, strings.ToLower(host))
	if err != nil {
		return nil, err
	}
	var permitted []netip.AddrPort
	for _, address := range addresses {
		address = address.Unmap()
		if err := g.checkReal(ctx, address); err != nil {
			return nil, err
		}
		permitted = append(permitted, netip.AddrPortFrom(address, uint16(port)))
	}
	return permitted, nil
}

// addressesOf resolves only the names that the policy lists.
func (g guard) addressesOf(ctx context.Context, host string) ([]netip.Addr, error) {
	address, _ := netip.ParseAddr(host) // A name is in no range.
	localhost := slices.DeleteFunc(localhostAddresses(), func(address netip.Addr) bool { return !g.allowsLoopback(address) })
	switch address = address.Unmap(); {
	case host == "localhost" && len(localhost) > 0:
		return localhost, nil
	case g.allowsLoopback(address), within(g.Ranges, address), within(g.Synthetic, address):
		// checkReal refuses a synthetic address, with an error that does not suggest --forward-allow.
		return []netip.Addr{address}, nil
	case slices.Contains(g.Names, host):
		return g.resolve(ctx, "ip", host)
	case g.ListedOnly:
		return nil, errors.New("running pods reach only the hosts in --forward-allow, loopback included; create the cluster with that host in it")
	}
	return nil, errors.New("only loopback is allowed; use 127.0.0.1, or create the cluster with that host in --forward-allow")
}

func localhostAddresses() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

func (g guard) allowsLoopback(address netip.Addr) bool {
	isListed := within(g.Ranges, address) || slices.Contains(g.Names, "localhost") && slices.Contains(localhostAddresses(), address)
	return address.IsLoopback() && (isListed || !g.ListedOnly)
}

func (g guard) checkReal(ctx context.Context, address netip.Addr) error {
	if address.IsLoopback() {
		return nil
	}
	shown, err := g.shown(ctx)
	if err != nil {
		return err
	}
	if within(slices.Concat(g.Synthetic, shown), address.WithZone("")) {
		return fmt.Errorf("%s is an address of the simulated network, which is never dialled; name a process outside the cluster", address)
	}
	return nil
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}
