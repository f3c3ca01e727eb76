// Package ports finds free TCP ports and keeps other kwokctl processes from
// choosing them before the component that needs one listens on it.
package ports

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Both ranges are below the ephemeral ports, which outgoing connections use.
const (
	// FirstPublic is the first port that kwok gives out.
	FirstPublic  = 32766
	lastPublic   = 30000
	firstPrivate = 20000
	privateCount = 10000
)

// ErrTaken means that another program listens on a port.
var ErrTaken = errors.New("is already in use")

// Reservations holds ports until Release. The token for a TCP port is the UDP
// port of the same number: it is seen from every work directory and by every
// user, and the kernel frees it when its holder dies.
type Reservations struct {
	tokens []io.Closer
}

// Public reserves the first free port counting down from first, skipping
// those for which used is true.
func (r *Reservations) Public(host string, first uint32, used func(port uint32) bool) (uint32, error) {
	for port := first; port >= lastPublic; port-- {
		if used(port) {
			continue
		}
		if err := r.Reserve(host, port); !errors.Is(err, ErrTaken) {
			return port, err
		}
	}
	return 0, fmt.Errorf("no free port on %s between %d and %d", host, lastPublic, first)
}

// Private reserves a random port.
func (r *Reservations) Private(host string) (uint32, error) {
	for range 1000 {
		port := firstPrivate + rand.Uint32N(privateCount)
		if err := r.Reserve(host, port); !errors.Is(err, ErrTaken) {
			return port, err
		}
	}
	return 0, fmt.Errorf("no free port on %s from %d up", host, firstPrivate)
}

// Reserve holds the given port, or returns why it is unavailable.
func (r *Reservations) Reserve(host string, port uint32) error {
	token, err := takeToken(port)
	if err != nil {
		return describe(port, err)
	}
	if err := Check(host, port); err != nil {
		_ = token.Close()
		return err
	}
	r.tokens = append(r.tokens, token)
	return nil
}

// AwaitFree waits until the port could be reserved, or until the timeout.
func AwaitFree(ctx context.Context, host string, port uint32, timeout time.Duration) {
	var probe Reservations
	defer probe.Release()
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, timeout, true, func(context.Context) (bool, error) {
		return !errors.Is(probe.Reserve(host, port), ErrTaken), nil
	})
}

func takeToken(port uint32) (io.Closer, error) {
	// The socket is connected to itself, so it receives no datagrams from others.
	address := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)}
	return net.DialUDP("udp", address, address)
}

// Release gives up every port held.
func (r *Reservations) Release() {
	for _, token := range r.tokens {
		_ = token.Close()
	}
	r.tokens = nil
}

// Check reports whether the port can be listened on now.
func Check(host string, port uint32) error {
	listener, err := net.Listen("tcp", Address(host, port))
	if err != nil {
		return describe(port, err)
	}
	return listener.Close()
}

// WithHint adds a hint to a port's error, naming the setting that chooses the port.
func WithHint(err error, setting string) error {
	if errors.Is(err, ErrTaken) || errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w: free it, or create the cluster with another %s", err, setting)
	}
	return fmt.Errorf("%w: create the cluster with another %s, or another bind address", err, setting)
}

// Address joins a host and a port.
func Address(host string, port uint32) string {
	return net.JoinHostPort(host, strconv.FormatUint(uint64(port), 10))
}

// DialHost returns the host to dial for a listener bound to the given address.
func DialHost(bindAddress string) string {
	if ip := net.ParseIP(bindAddress); ip != nil && ip.IsUnspecified() {
		return "127.0.0.1"
	}
	return bindAddress
}

func describe(port uint32, err error) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("port %d %w", port, ErrTaken)
	}
	if errors.Is(err, syscall.EACCES) {
		return fmt.Errorf("port %d is for root alone, as are all below 1024", port)
	}
	return fmt.Errorf("port %d cannot be used: %w", port, err)
}
