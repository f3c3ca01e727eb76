package controlplane

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/kwokctl/kwokctl/pkg/internal/base/inprocess"
)

// loopback carries the API server's requests to itself, in place of upstream's TLS connection.
// Upstream's token still says who calls.
type loopback struct {
	transport inprocess.Transport
	opened    chan struct{}
}

func newLoopback() *loopback {
	return &loopback{transport: inprocess.Transport{BaseContext: context.Background()}, opened: make(chan struct{})}
}

// serve takes the requests of the clients that are made from connection from now on. Its field
// Transport would not do: client-go refuses that beside a CA.
func (l *loopback) serve(connection *rest.Config) {
	connection.WrapTransport = transport.Wrappers(func(http.RoundTripper) http.RoundTripper { return l }, connection.WrapTransport)
}

// open lets requests through. Until then they wait, as they would at a listener.
func (l *loopback) open(handler http.Handler) {
	l.transport.Handler = handler
	close(l.opened)
}

func (l *loopback) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case <-l.opened:
		return l.transport.RoundTrip(request)
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
}
