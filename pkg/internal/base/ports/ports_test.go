package ports

import (
	"errors"
	"net"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

const loopback = "127.0.0.1"

func reserved(t *testing.T) (*Reservations, uint32) {
	t.Helper()
	reservations := &Reservations{}
	t.Cleanup(reservations.Release)
	port, err := reservations.Private(loopback)
	testutil.NoError(t, err)
	return reservations, port
}

func TestAPortIsTakenWhileReservedOrListenedOn(t *testing.T) {
	holder, port := reserved(t)
	var other Reservations
	defer other.Release()
	if err := other.Reserve(loopback, port); !errors.Is(err, ErrTaken) {
		t.Fatalf("while reserved: %v", err)
	}
	listener, err := net.Listen("tcp", Address(loopback, port))
	if err != nil {
		t.Fatalf("a reservation keeps its own listener out: %v", err)
	}
	holder.Release()
	if err := other.Reserve(loopback, port); !errors.Is(err, ErrTaken) {
		t.Fatalf("while listened on: %v", err)
	}
	_ = listener.Close()
	if err := other.Reserve(loopback, port); err != nil {
		t.Fatalf("once free: %v", err)
	}
}

func TestPublicCountsDownPastUsedPorts(t *testing.T) {
	var reservations Reservations
	defer reservations.Release()
	used := func(port uint32) bool { return port > 31000 }
	first, firstErr := reservations.Public(loopback, FirstPublic, used)
	second, secondErr := reservations.Public(loopback, FirstPublic, used)
	if err := errors.Join(firstErr, secondErr); err != nil || used(first) || second >= first {
		t.Errorf("got %d, then %d, and %v", first, second, err)
	}
	if port, err := reservations.Public(loopback, FirstPublic, func(uint32) bool { return true }); err == nil {
		t.Errorf("got %d though all are used", port)
	}
}

func TestReserveWhenFreeTakesOverUntilRelease(t *testing.T) {
	holder, port := reserved(t)
	pending := ReserveWhenFree(t.Context(), port)
	if pending.Holds(port) {
		t.Error("the port has two holders")
	}
	holder.Release()
	for deadline := time.Now().Add(time.Minute); holder.Reserve(loopback, port) == nil; time.Sleep(5 * time.Millisecond) {
		if holder.Release(); time.Now().After(deadline) {
			t.Fatal("the port was not taken over")
		}
	}
	if !pending.Holds(port) || pending.Holds(port+1) {
		t.Error("the reservation does not know which port it has")
	}
	pending.Release()
	if pending.Holds(port) {
		t.Error("the reservation took the port again")
	}
	if err := holder.Reserve(loopback, port); err != nil {
		t.Errorf("afterwards: %v", err)
	}
}

func TestDialHost(t *testing.T) {
	for bound, want := range map[string]string{"0.0.0.0": loopback, "::": loopback, "::1": "::1", "192.0.2.1": "192.0.2.1"} {
		if got := DialHost(bound); got != want {
			t.Errorf("%s is reached at %s, want %s", bound, got, want)
		}
	}
}
