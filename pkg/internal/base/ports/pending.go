package ports

import (
	"context"
	"io"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// PendingReservation reserves a port as soon as its current holder releases it.
// The port then stays reserved while its listener is stopped or restarted.
type PendingReservation struct {
	port uint32

	mu       sync.Mutex
	token    io.Closer
	released bool
}

// ReserveWhenFree reserves a port in the background, until Release or the end of ctx.
func ReserveWhenFree(ctx context.Context, port uint32) *PendingReservation {
	r := &PendingReservation{port: port}
	context.AfterFunc(ctx, r.Release)
	go func() {
		_ = wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
			held, released := r.try()
			return held || released, nil
		})
	}()
	return r
}

// Holds reports whether r has reserved that port yet. r may be nil.
func (r *PendingReservation) Holds(port uint32) bool {
	if r == nil || r.port != port {
		return false
	}
	held, _ := r.try()
	return held
}

func (r *PendingReservation) try() (held, released bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.token == nil && !r.released {
		if token, err := takeToken(r.port); err == nil {
			r.token = token
		}
	}
	return r.token != nil, r.released
}

// Release ends the reservation.
func (r *PendingReservation) Release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.token != nil {
		_ = r.token.Close()
	}
	r.token, r.released = nil, true
}
