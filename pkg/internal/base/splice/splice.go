// Package splice joins two network connections, as a TCP proxy does.
package splice

import (
	"io"
	"net"
	"sync"
)

// Join copies both ways until both directions have ended, and then closes the connections.
// EOF from one side half-closes the other, which may still have a response to send.
// A connection without a CloseWrite method is closed instead. An error closes both.
func Join(a, b net.Conn) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	forward := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
		} else {
			closeBoth()
		}
	}
	var other sync.WaitGroup
	other.Go(func() { forward(a, b) })
	forward(b, a)
	other.Wait()
}
