package tunnel

import (
	"crypto/tls"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testutil.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// upperCaseServer answers in upper case, and only once its caller has finished.
func upperCaseServer(t *testing.T) string {
	listener := listen(t)
	go acceptAll(listener, func(caller net.Conn) {
		text, _ := io.ReadAll(caller)
		_, _ = io.WriteString(caller, strings.ToUpper(string(text)))
	})
	return listener.Addr().String()
}

func TestTunnel(t *testing.T) {
	pairs := pki.Dir(t.TempDir())
	testutil.NoError(t, pairs.Generate([]string{"127.0.0.1"}))
	credentials := func(pair string) *tls.Config {
		config, err := pairs.MutualTLS(pair, pki.InternalCA)
		testutil.NoError(t, err)
		return config
	}
	listed, server := upperCaseServer(t), listen(t)
	go Serve(server, credentials(pki.Internal), []string{listed})

	for name, test := range map[string]struct{ pair, target, want string }{
		"a listed target":           {pki.Internal, listed, "HELLO"},
		"another target":            {pki.Internal, upperCaseServer(t), ""},
		"a certificate for the API": {pki.Admin, listed, ""},
	} {
		t.Run(name, func(t *testing.T) {
			near := listen(t)
			go Forward(t.Context(), near, server.Addr().String(), credentials(test.pair), test.target)
			caller, err := net.Dial("tcp", near.Addr().String())
			testutil.NoError(t, err)
			defer func() { _ = caller.Close() }()
			// A refusal may show in any of these, and always as no answer.
			_, _ = io.WriteString(caller, "hello")
			_ = caller.(*net.TCPConn).CloseWrite()
			if got, _ := io.ReadAll(caller); string(got) != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
