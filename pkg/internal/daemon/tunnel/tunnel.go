// Package tunnel carries connections to a container's loopback listeners through one
// port with mutual TLS. Publishing each would open it to every container on the network.
package tunnel

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/splice"
)

// handshakeTimeout bounds the handshake, and the line that names the target.
const handshakeTimeout = 30 * time.Second

// bufferedConn reads through the buffer that the target's line was read into.
type bufferedConn struct {
	*tls.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// Serve runs in the container. It dials only the listed targets, until the listener is closed.
func Serve(listener net.Listener, credentials *tls.Config, targets []string) {
	acceptAll(listener, func(plain net.Conn) {
		caller := tls.Server(plain, credentials)
		_ = caller.SetDeadline(time.Now().Add(handshakeTimeout))
		buffered := bufio.NewReader(caller)
		line, err := buffered.ReadSlice('\n')
		address := strings.TrimSuffix(string(line), "\n")
		if err != nil || !slices.Contains(targets, address) {
			return
		}
		_ = caller.SetDeadline(time.Time{})
		if target, err := net.Dial("tcp", address); err == nil {
			splice.Join(bufferedConn{caller, buffered}, target)
		}
	})
}

// Forward runs on the host. It forwards the listener's connections through the server to a target, until the listener is closed.
func Forward(ctx context.Context, listener net.Listener, server string, credentials *tls.Config, target string) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: handshakeTimeout}, Config: credentials}
	acceptAll(listener, func(caller net.Conn) {
		remote, err := dialer.DialContext(ctx, "tcp", server)
		if err != nil {
			return
		}
		defer func() { _ = remote.Close() }()
		if _, err := io.WriteString(remote, target+"\n"); err == nil {
			splice.Join(caller, remote)
		}
	})
}

func acceptAll(listener net.Listener, handle func(net.Conn)) {
	for {
		connection, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // Descriptors may have run out for now.
			continue
		}
		go func() {
			defer func() { _ = connection.Close() }()
			handle(connection)
		}()
	}
}
