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
	"sync"
	"time"
)

// greetingTimeout bounds the handshake, and the line that names the target.
const greetingTimeout = 30 * time.Second

// stream is a connection whose directions end apart, as those of TCP and TLS do.
type stream interface {
	net.Conn
	CloseWrite() error
}

// Serve is the far end. It dials the targets and nothing else, until the listener is closed.
func Serve(listener net.Listener, credentials *tls.Config, targets []string) {
	acceptAll(listener, func(plain stream) {
		caller := tls.Server(plain, credentials)
		_ = caller.SetDeadline(time.Now().Add(greetingTimeout))
		buffered := bufio.NewReader(caller)
		line, err := buffered.ReadSlice('\n')
		address := strings.TrimSuffix(string(line), "\n")
		if err != nil || !slices.Contains(targets, address) {
			return
		}
		_ = caller.SetDeadline(time.Time{})
		target, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer func() { _ = target.Close() }()
		join(caller, buffered, target.(stream))
	})
}

// Forward is the near end. It takes the listener's connections through the server to a target, until the listener is closed.
func Forward(ctx context.Context, listener net.Listener, server string, credentials *tls.Config, target string) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: greetingTimeout}, Config: credentials}
	acceptAll(listener, func(caller stream) {
		far, err := dialer.DialContext(ctx, "tcp", server)
		if err != nil {
			return
		}
		defer func() { _ = far.Close() }()
		if _, err := io.WriteString(far, target+"\n"); err == nil {
			join(caller, caller, far.(stream))
		}
	})
}

func acceptAll(listener net.Listener, handle func(stream)) {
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
			handle(connection.(stream))
		}()
	}
}

// join copies both ways. fromCaller reads the caller, after what has been buffered of it.
func join(caller stream, fromCaller io.Reader, target stream) {
	var both sync.WaitGroup
	for to, from := range map[stream]io.Reader{caller: target, target: fromCaller} {
		both.Go(func() {
			if _, err := io.Copy(to, from); err != nil {
				_, _ = caller.Close(), target.Close()
			}
			// The other direction may still have an answer to carry.
			_ = to.CloseWrite()
		})
	}
	both.Wait()
}
