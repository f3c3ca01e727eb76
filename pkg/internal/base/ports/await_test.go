package ports

import (
	"net"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestAwaitFreeWaitsForTheListenerAndTheReservation(t *testing.T) {
	const host = "127.0.0.1"
	var dying, next Reservations
	port, err := dying.Private(host)
	testutil.NoError(t, err)
	listener, err := net.Listen("tcp", Address(host, port))
	testutil.NoError(t, err)
	AwaitFree(t.Context(), host, port, time.Millisecond) // It gives up on a port that stays in use.

	time.AfterFunc(50*time.Millisecond, dying.Release)
	time.AfterFunc(100*time.Millisecond, func() { _ = listener.Close() })
	AwaitFree(t.Context(), host, port, time.Minute)
	defer next.Release()
	if err := next.Reserve(host, port); err != nil {
		t.Error(err)
	}
}
