// Package egress receives all of the API server's traffic to nodes, pods and
// Services. Their addresses are synthetic, so none may ever be dialled: a route
// handles an address, or the connection is refused.
package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"
)

// refusal is sent as the HTTP reason phrase, which is all that the API server
// passes on to the user.
const refusal = "kwokctl does not dial simulated addresses, as no program runs behind this cluster's nodes, pods and Services"

// connectTimeout bounds the time from a connection's start to our answer.
const connectTimeout = 10 * time.Second

// A Route returns the handler for a connection to host:port, or nil if the
// address does not match. The handler closes the connection. An error
// refuses the connection, and is shown to the user.
type Route func(ctx context.Context, address string) (func(net.Conn), error)

// Server answers HTTP CONNECT requests on a Unix socket.
type Server struct {
	listener net.Listener
	logger   *slog.Logger
	routes   []Route
}

// Listen serves on the socket, replacing one that a killed daemon left. The
// first route that matches a connection handles it.
func Listen(socket string, logger *slog.Logger, routes ...Route) (*Server, error) {
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, fmt.Errorf("listen for the API server's egress: %w", err)
	}
	server := &Server{listener: listener, logger: logger, routes: routes}
	go server.accept()
	return server, nil
}

// Close stops listening and removes the socket.
func (s *Server) Close() error { return s.listener.Close() }

func (s *Server) accept() {
	for {
		connection, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.logger.Error("accept on the egress socket", "err", err)
			time.Sleep(time.Second)
			continue
		}
		go s.answer(connection)
	}
}

func (s *Server) answer(connection net.Conn) {
	if handle := s.negotiate(connection); handle != nil {
		handle(connection)
	} else {
		_ = connection.Close()
	}
}

// negotiate writes the response by hand, since net/http cannot set a reason
// phrase. The API server sends nothing more until it has that response, so no
// byte is left in the reader's buffer.
func (s *Server) negotiate(connection net.Conn) func(net.Conn) {
	_ = connection.SetReadDeadline(time.Now().Add(connectTimeout))
	request, err := http.ReadRequest(bufio.NewReader(connection))
	if err != nil || request.Method != http.MethodConnect {
		return nil
	}
	_ = connection.SetReadDeadline(time.Time{})
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	reason := refusal
	for _, route := range s.routes {
		handle, err := route(ctx, request.Host)
		if err != nil {
			// A reason phrase is one line.
			reason = strings.Join(strings.FieldsFunc(err.Error(), unicode.IsControl), "; ")
			break
		}
		if handle != nil {
			_, _ = io.WriteString(connection, "HTTP/1.1 200 OK\r\n\r\n")
			return handle
		}
	}
	s.logger.Debug("refused egress", "address", request.Host, "reason", reason)
	_, _ = fmt.Fprintf(connection, "HTTP/1.1 %d %s\r\nContent-Length: 0\r\n\r\n", http.StatusBadGateway, reason)
	return nil
}
