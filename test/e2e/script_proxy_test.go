//go:build e2e

package e2e

import (
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"time"
)

// proxy is a stub of a user's own HTTP CONNECT proxy. It dials only loopback.
func (s *script) proxy(args []string) {
	// The script's own directory may be too deep for a socket's path.
	dir, err := os.MkdirTemp("/tmp", "proxy")
	s.ts.Check(err)
	s.ts.Defer(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	s.ts.Setenv(args[0], socket)
	listener, err := net.Listen("unix", socket)
	s.ts.Check(err)
	server := &http.Server{Handler: http.HandlerFunc(connectToLoopback), ReadHeaderTimeout: time.Minute}
	s.ts.Defer(func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
}

func connectToLoopback(w http.ResponseWriter, r *http.Request) {
	if address, err := netip.ParseAddrPort(r.Host); err != nil || !address.Addr().IsLoopback() {
		w.WriteHeader(http.StatusTeapot) // No other proxy gives this answer.
		return
	}
	target, err := net.Dial("tcp", r.Host)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer func() { _ = target.Close() }()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = client.Close() }()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(target, client)
		_ = target.Close()
	}()
	_, _ = io.Copy(client, target)
}
