package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/filelock"
)

// ErrLocked means that another command is changing the cluster.
var ErrLocked = errors.New("another kwokctl command is changing the cluster")

// TryLock takes the lock that a command needs to change the cluster. It locks the
// directory itself. The error is fs.ErrNotExist when there is no directory.
func (d Dir) TryLock() (unlock func(), err error) {
	if unlock, err = filelock.TryLock(string(d)); errors.Is(err, filelock.ErrLocked) {
		return nil, ErrLocked
	}
	return unlock, err
}

// Lock waits for that lock, and calls waiting once if that takes long enough to notice.
func (d Dir) Lock(ctx context.Context, waiting func()) (unlock func(), err error) {
	briefly, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if unlock, err = filelock.Lock(briefly, string(d)); errors.Is(err, filelock.ErrLocked) && ctx.Err() == nil {
		waiting()
		unlock, err = filelock.Lock(ctx, string(d))
	}
	if errors.Is(err, filelock.ErrLocked) {
		return nil, fmt.Errorf("%w: %w", ErrLocked, context.Cause(ctx))
	}
	return unlock, err
}

// CreateAndLock is Lock for a directory that may not exist yet.
func (d Dir) CreateAndLock(ctx context.Context, waiting func()) (unlock func(), err error) {
	for {
		if err := os.MkdirAll(string(d), 0o700); err != nil {
			return nil, fmt.Errorf("%w; set KWOK_WORKDIR to a directory that you can write to", err)
		}
		if unlock, err := d.Lock(ctx, waiting); !errors.Is(err, fs.ErrNotExist) {
			return unlock, err
		}
	}
}
