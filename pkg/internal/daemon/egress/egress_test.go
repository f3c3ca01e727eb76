package egress

import (
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func exchange(t *testing.T, socket, request string) string {
	t.Helper()
	connection, err := net.Dial("unix", socket)
	testutil.NoError(t, err)
	defer func() { _ = connection.Close() }()
	_ = connection.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.WriteString(connection, request); err != nil {
		t.Fatal(err)
	}
	answer, err := io.ReadAll(connection)
	testutil.NoError(t, err)
	return string(answer)
}

func TestServerRefuses(t *testing.T) {
	t.Chdir(t.TempDir())
	const socket = "egress.sock"
	// A killed daemon leaves its socket behind.
	testutil.NoError(t, os.WriteFile(socket, nil, 0o600))
	server, err := Listen(socket, slog.New(slog.DiscardHandler))
	testutil.NoError(t, err)
	target, err := net.Listen("tcp", "127.0.0.1:0")
	testutil.NoError(t, err)
	defer func() { _ = target.Close() }()

	if answer := exchange(t, socket, "nonsense\r\n\r\n"); answer != "" {
		t.Errorf("nonsense is answered with %q", answer)
	}
	answer := exchange(t, socket, "CONNECT "+target.Addr().String()+" HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
	if !strings.HasPrefix(answer, "HTTP/1.1 502 "+refusal+"\r\n") {
		t.Errorf("an address that could be reached is answered with %q", answer)
	}

	testutil.NoError(t, server.Close())
	if _, err := os.Stat(socket); err == nil {
		t.Error("the socket is left")
	}
}
