package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
)

// tunnel dials as the API server does.
func tunnel(socket, address string) (net.Conn, error) {
	connection, err := net.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintf(connection, "CONNECT %s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", address)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil) //nolint:bodyclose // It has no body, and the connection goes on.
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("refused: %s", response.Status)
	}
	if err != nil {
		_ = connection.Close()
		return nil, err
	}
	return connection, nil
}

func TestRouteRequiresItsClientCertificate(t *testing.T) {
	t.Chdir(t.TempDir())
	pairs := pki.Dir("pki")
	testutil.NoError(t, pairs.Generate([]string{"routed.test"}))
	serving, err := pairs.MutualTLS(pki.Internal, pki.FrontProxyCA)
	testutil.NoError(t, err)
	logger := slog.New(slog.DiscardHandler)
	handle := HTTPS(t.Context(), serving, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served") }), logger)
	server, err := Listen("egress.sock", logger, func(_ context.Context, address string) (func(net.Conn), error) {
		switch address {
		case "routed.test:443":
			return handle, nil
		case "routed.test:445":
			return nil, errors.New("first\r\nsecond")
		}
		return nil, nil
	})
	testutil.NoError(t, err)
	defer func() { _ = server.Close() }()

	if answer := exchange(t, "egress.sock", "CONNECT routed.test:445 HTTP/1.1\r\n\r\n"); !strings.HasPrefix(answer, "HTTP/1.1 502 first; second\r\n") {
		t.Errorf("a route's error is answered with %q", answer)
	}
	for _, test := range []struct {
		name, pair, url string
		served, refused bool
	}{
		{name: "the right pair", pair: pki.FrontProxy, url: "https://routed.test", served: true},
		{name: "another authority's pair", pair: pki.Admin, url: "https://routed.test"},
		{name: "another port", pair: pki.FrontProxy, url: "https://routed.test:444", refused: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			config, err := pairs.MutualTLS(test.pair, pki.InternalCA)
			testutil.NoError(t, err)
			transport := &http.Transport{TLSClientConfig: config, DisableKeepAlives: true,
				DialContext: func(_ context.Context, _, address string) (net.Conn, error) { return tunnel("egress.sock", address) }}
			var body []byte
			response, err := (&http.Client{Transport: transport}).Get(test.url)
			if err == nil {
				body, err = io.ReadAll(response.Body)
				_ = response.Body.Close()
			}
			if served, refused := string(body) == "served", err != nil && strings.Contains(err.Error(), refusal); served != test.served || refused != test.refused {
				t.Errorf("got %q, %v", body, err)
			}
		})
	}
}
