package podnet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/splice"
)

const (
	// dialTimeout leaves time for another endpoint, within a webhook's default 10 seconds, when a pod is cut off.
	dialTimeout = 3 * time.Second
	// acceptRetryDelay is the pause after a failed accept, as when no descriptor is free.
	acceptRetryDelay = 100 * time.Millisecond
)

var errNoEndpoint = errors.New("no running pod of it is ready")

// serveTCP listens on the router, and returns the function that stops listening. An error of handle resets the connection.
func (n *Network) serveTCP(address netip.AddrPort, handle func(net.Conn) error) (context.CancelFunc, error) {
	listener, err := n.router.Listen(address)
	if err != nil {
		return nil, err
	}
	answer := func(caller net.Conn) {
		if err := handle(caller); err != nil {
			n.logger.Debug("reset a pod's connection", "from", caller.RemoteAddr(), "to", caller.LocalAddr(), "reason", err)
			if tcp, ok := caller.(*net.TCPConn); ok {
				_ = tcp.SetLinger(0)
			}
			_ = caller.Close()
		}
	}
	go func() {
		for {
			switch caller, err := listener.Accept(); {
			case err == nil:
				go answer(caller)
			case errors.Is(err, net.ErrClosed):
				return
			default:
				n.logger.Warn("accept a pod's connection", "address", address, "err", err)
				time.Sleep(acceptRetryDelay)
			}
		}
	}()
	return n.closeAtEnd(listener), nil
}

// serveAPIServer passes on the connections to the Service "kubernetes" and to its endpoint.
func (n *Network) serveAPIServer() error {
	for _, address := range n.settings.APIServerAddresses {
		n.taken[frontend{corev1.ProtocolTCP, address}] = true
		_, err := n.serveTCP(address, func(caller net.Conn) error {
			server, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(n.life, "tcp", n.settings.APIServerTarget)
			if err == nil {
				join(caller, server, n.life)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("listen for the API server on %s: %w", address, err)
		}
	}
	return nil
}

// dialFirst connects to the first endpoint that accepts.
func (n *Network) dialFirst(ctx context.Context, candidates []endpoint) (net.Conn, *runningPod, error) {
	failure := errNoEndpoint
	for _, candidate := range candidates {
		limited, cancel := context.WithTimeout(ctx, dialTimeout)
		server, err := n.router.Dial(limited, candidate.address)
		cancel()
		if err == nil {
			return server, candidate.pod, nil
		}
		failure = err
	}
	return nil, nil, failure
}

// join copies both ways until the connections or any of lives end.
func join(caller, server net.Conn, lives ...context.Context) {
	for _, life := range lives {
		defer context.AfterFunc(life, func() { _, _ = caller.Close(), server.Close() })()
	}
	splice.Join(caller, server)
}
