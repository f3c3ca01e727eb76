package sandbox

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/router"
)

type family struct{ server, client, service, unused string }

func forEachFamily(t *testing.T, test func(t *testing.T, s *Supervisor, f family, server, client *Pod)) {
	v4 := family{"10.0.0.1", "10.0.1.1", "10.96.0.1", "10.0.0.9"}
	v6 := family{"fd00::1", "fd00:1::1", "fd00:96::1", "fd00::9"}
	for name, families := range map[string][]family{"IPv4": {v4}, "IPv6": {v6}, "dual stack": {v6, v4}} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat("/proc/sys/net/ipv6"); err != nil && name != "IPv4" && os.Getenv("CI") == "" {
				t.Skip("the kernel has no IPv6")
			}
			s := newSupervisor(t)
			for _, f := range families {
				var servers, clients []string
				for _, each := range families {
					servers, clients = append(servers, each.server), append(clients, each.client)
				}
				server, client := newPod(t, s, servers...), newPod(t, s, clients...)
				test(t, s, f, server, client)
				check(t, errors.Join(server.Close(), client.Close()))
			}
		})
	}
}

func port80(address string) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr(address), 80)
}

func TestPodsAndRouterReachEachOther(t *testing.T) {
	forEachFamily(t, func(t *testing.T, s *Supervisor, f family, server, client *Pod) {
		run(t, server, ContainerSpec{User: 5}, "serve")
		c := run(t, client, ContainerSpec{})
		c.want(f.client, "dial", port80(f.server).String())
		if peer := must(readAll(s.Dial(t.Context(), port80(f.server))))(t); peer != router.Address(port80(f.server).Addr()).String() {
			t.Errorf("the router's connection came from %s", peer)
		}

		listener := must(s.Listen(port80(f.service)))(t)
		defer func() { _ = listener.Close() }()
		go tellPeers(listener)
		c.want(f.client, "dial", port80(f.service).String())
		must(readAll(s.Dial(t.Context(), port80(f.service))))(t)

		packets := must(s.ListenPacket(port80(f.service)))(t)
		defer func() { _ = packets.Close() }()
		go func() {
			for {
				_, peer, err := packets.ReadFrom(make([]byte, 100))
				if err != nil {
					return
				}
				_, _ = packets.WriteTo([]byte("answer"), peer)
			}
		}()
		c.want("answer", "ask", port80(f.service).String())
		must(ask(s.DialPacket(port80(f.service))))(t)
	})
}

func TestOtherAddressesAreRefused(t *testing.T) {
	forEachFamily(t, func(t *testing.T, s *Supervisor, f family, server, client *Pod) {
		run(t, server, ContainerSpec{}, "serve")
		check(t, server.Close())
		c := run(t, client, ContainerSpec{})
		for _, address := range []string{f.unused, f.server} {
			c.wantPart("connection refused", "dial", port80(address).String())
			for range 5 {
				c.wantPart("connection refused", "ask", port80(address).String())
			}
			if _, err := s.Dial(t.Context(), port80(address)); !errors.Is(err, unix.ECONNREFUSED) {
				t.Errorf("from the router: %v", err)
			}
		}
	})
}

func TestSetConnected(t *testing.T) {
	forEachFamily(t, func(t *testing.T, s *Supervisor, f family, server, client *Pod) {
		run(t, server, ContainerSpec{}, "serve")
		c := run(t, client, ContainerSpec{}, "serve")
		check(t, errors.Join(server.SetConnected(false), server.SetConnected(false)))
		c.wantPart("connection refused", "dial", port80(f.server).String())
		_, err := s.Dial(t.Context(), port80(f.server))
		wantError(t, err, "connection refused")
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := readAll(server.Dial(ctx, port80(f.client))); err == nil {
			t.Error("a pod that is cut off reached another")
		}
		for _, own := range []string{f.server, "127.0.0.1"} {
			must(readAll(server.Dial(t.Context(), port80(own))))(t)
		}

		check(t, server.SetConnected(true))
		c.want(f.client, "dial", port80(f.server).String())
		must(readAll(server.Dial(t.Context(), port80(f.client))))(t)
	})
}

func TestPodsWithTheSameAddressesShareANetwork(t *testing.T) {
	s := newSupervisor(t)
	first, second := newPod(t, s, "10.0.0.1"), newPod(t, s, "10.0.0.1")
	run(t, second, ContainerSpec{}, "serve")
	run(t, first, ContainerSpec{}).want("127.0.0.1", "dial", "127.0.0.1:80")
	check(t, first.Close())
	must(readAll(s.Dial(t.Context(), port80("10.0.0.1"))))(t)
	_, err := first.Dial(t.Context(), port80("127.0.0.1"))
	wantError(t, err, "closed")
}

func TestBadAddresses(t *testing.T) {
	s := newSupervisor(t)
	newPod(t, s, "10.0.0.1")
	for want, addresses := range map[string][]netip.Addr{
		"cannot have the address invalid IP": {{}},
		"cannot have the address 127.0.0.1":  {netip.MustParseAddr("127.0.0.1")},
		"one address of each family":         {netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("10.0.0.3")},
		"is in use by a pod":                 {netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd00::1")},
	} {
		_, err := s.NewPod(PodSpec{Addresses: addresses})
		wantError(t, err, want)
	}
	_, err := s.Dial(t.Context(), netip.AddrPort{})
	wantError(t, err, "empty address")
}

func TestPingSockets(t *testing.T) {
	pod := newPod(t, newSupervisor(t))
	run(t, pod, ContainerSpec{User: 5, Group: 6}).want("ok", "call", "ping")
	run(t, pod, ContainerSpec{}).want("ok", "call", "raw")
}
