package egress

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
)

// HTTPS returns a function that serves a connection with handler, in this
// process. Requests end with ctx, so that no stream holds up the API server's stop.
func HTTPS(ctx context.Context, config *tls.Config, handler http.Handler, logger *slog.Logger) func(net.Conn) {
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: connectTimeout,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	return func(connection net.Conn) {
		// Serve returns at its second Accept, and the connection stays open.
		_ = server.Serve(&singleListener{next: tls.Server(connection, config), address: connection.LocalAddr()})
	}
}

// singleListener is a listener with one connection.
type singleListener struct {
	next    net.Conn
	address net.Addr
}

func (s *singleListener) Accept() (net.Conn, error) {
	connection := s.next
	if connection == nil {
		return nil, net.ErrClosed
	}
	s.next = nil
	return connection, nil
}

func (s *singleListener) Addr() net.Addr { return s.address }

func (*singleListener) Close() error { return nil }
