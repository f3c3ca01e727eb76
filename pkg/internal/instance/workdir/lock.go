package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

// ErrLocked means that another command is changing the cluster.
var ErrLocked = errors.New("another kwokctl command is changing the cluster")

// TryLock takes the right to change the cluster. The lock is on the directory
// itself, so it needs no file, and dies with its holder. The error is
// fs.ErrNotExist when there is no directory.
func (d Dir) TryLock() (unlock func(), err error) {
	directory, err := os.Open(string(d))
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = directory.Close() }
	if err := syscall.Flock(int(directory.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		unlock()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrLocked
		}
		return nil, fmt.Errorf("lock %s: %w", d, err)
	}
	// The last holder may have removed the directory that was opened.
	opened, err := directory.Stat()
	if err == nil {
		var current fs.FileInfo
		if current, err = os.Stat(string(d)); err == nil && !os.SameFile(opened, current) {
			err = ErrLocked
		}
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// Lock waits for TryLock, and calls waiting once if it has to.
func (d Dir) Lock(ctx context.Context, waiting func()) (unlock func(), err error) {
	for tries := 0; ; tries++ {
		if unlock, err := d.TryLock(); !errors.Is(err, ErrLocked) {
			return unlock, err
		}
		if tries == 5 {
			waiting()
		}
		if !interrupt.Sleep(ctx, 20*time.Millisecond) {
			return nil, fmt.Errorf("%w: %w", ErrLocked, context.Cause(ctx))
		}
	}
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
