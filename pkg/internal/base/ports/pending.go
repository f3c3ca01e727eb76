package ports

import (
	"context"
	"io"
	"sync"
	"time"
)

// A Keeper reserves a port as soon as its present holder lets go. The port
// then stays ours while its listener is stopped or restarted.
type Keeper struct {
	port uint32

	mu       sync.Mutex
	token    io.Closer
	released bool
}

// Keep keeps a port until Release, or until ctx ends.
func Keep(ctx context.Context, port uint32) *Keeper {
	k := &Keeper{port: port}
	context.AfterFunc(ctx, k.Release)
	go func() {
		for held, released := k.take(); !held && !released; held, released = k.take() {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	return k
}

// Holds reports whether k has that port by now. A nil Keeper has none.
func (k *Keeper) Holds(port uint32) bool {
	if k == nil || k.port != port {
		return false
	}
	held, _ := k.take()
	return held
}

func (k *Keeper) take() (held, released bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.token == nil && !k.released {
		if token, err := takeToken(k.port); err == nil {
			k.token = token
		}
	}
	return k.token != nil, k.released
}

// Release gives the port up.
func (k *Keeper) Release() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.token != nil {
		_ = k.token.Close()
	}
	k.token, k.released = nil, true
}
