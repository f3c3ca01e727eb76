// Package egress receives all of the API server's traffic to nodes, pods and
// Services. Their addresses are made up, so none may ever be dialled.
package egress

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"
)

// refusal is sent as the HTTP reason phrase, which is all that the API server
// passes on to the user.
const refusal = "kwokctl does not dial simulated addresses, as no program runs behind this cluster's nodes, pods and Services"

// Server answers HTTP CONNECT requests on a Unix socket.
type Server struct {
	listener net.Listener
	logger   *slog.Logger
}

// Listen serves on the socket, replacing one that a killed daemon left.
func Listen(socket string, logger *slog.Logger) (*Server, error) {
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, fmt.Errorf("listen for the API server's egress: %w", err)
	}
	server := &Server{listener: listener, logger: logger}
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

// answer writes the response by hand, since net/http cannot set a reason phrase.
func (s *Server) answer(connection net.Conn) {
	defer func() { _ = connection.Close() }()
	_ = connection.SetDeadline(time.Now().Add(10 * time.Second))
	request, err := http.ReadRequest(bufio.NewReader(connection))
	if err != nil {
		return
	}
	s.logger.Debug("refused egress", "address", request.Host)
	_, _ = fmt.Fprintf(connection, "HTTP/1.1 %d %s\r\nContent-Length: 0\r\n\r\n", http.StatusBadGateway, refusal)
}
