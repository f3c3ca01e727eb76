package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

// onRouter stands in a request for the supervisor's own network namespace.
const onRouter = 0

// Dial opens a TCP connection from the router.
func (s *Supervisor) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return s.dial(ctx, onRouter, "tcp", address)
}

// DialPacket opens a UDP socket on the router that is connected to address.
func (s *Supervisor) DialPacket(address netip.AddrPort) (net.Conn, error) {
	return s.dial(context.Background(), onRouter, "udp", address)
}

// Listen accepts the pods' TCP connections to address, which may be any that no pod has.
// An unspecified address stands for all such addresses of its family that have no listener of their own.
// A second listener on one address is no error, and gets a share of the connections.
func (s *Supervisor) Listen(address netip.AddrPort) (net.Listener, error) {
	if !address.IsValid() {
		return nil, errNoAddress("listen on")
	}
	ctx := context.Background()
	config := net.ListenConfig{Control: s.socketOf(ctx, onRouter)}
	config.SetMultipathTCP(false)
	return config.Listen(ctx, networkFor("tcp", address), address.String())
}

// ListenPacket is Listen for UDP.
func (s *Supervisor) ListenPacket(address netip.AddrPort) (net.PacketConn, error) {
	if !address.IsValid() {
		return nil, errNoAddress("listen on")
	}
	ctx := context.Background()
	config := net.ListenConfig{Control: s.socketOf(ctx, onRouter)}
	return config.ListenPacket(ctx, networkFor("udp", address), address.String())
}

func (s *Supervisor) dial(ctx context.Context, pod uint64, protocol string, address netip.AddrPort) (net.Conn, error) {
	if !address.IsValid() {
		return nil, errNoAddress("dial")
	}
	dialer := net.Dialer{Control: s.socketOf(ctx, pod)}
	return dialer.DialContext(ctx, networkFor(protocol, address), address.String())
}

func errNoAddress(action string) error { return fmt.Errorf("cannot %s an empty address", action) }

func networkFor(protocol string, address netip.AddrPort) string {
	if address.Addr().Unmap().Is4() {
		return protocol + "4"
	}
	return protocol + "6"
}

// socketOf returns a hook for package net, which replaces its new socket with one from a pod's
// network namespace. That happens before any bind or connect, so the host's network is never used.
func (s *Supervisor) socketOf(ctx context.Context, pod uint64) func(network, address string, raw syscall.RawConn) error {
	return func(network, _ string, raw syscall.RawConn) error {
		req := request{Operation: opSocket, Pod: pod, Family: syscall.AF_INET, SocketType: syscall.SOCK_STREAM}
		if strings.HasSuffix(network, "6") {
			req.Family = syscall.AF_INET6
		}
		if strings.HasPrefix(network, "udp") {
			req.SocketType = syscall.SOCK_DGRAM
		}
		conn, err := s.connect()
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		_, socket, err := exchange(ctx, conn, req)
		if err != nil {
			return err
		}
		defer closeAll(socket)
		return replaceSocket(raw, socket)
	}
}
