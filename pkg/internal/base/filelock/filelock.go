// Package filelock takes advisory locks (flock) on files and directories. The
// kernel releases such a lock when its holder dies, so none is ever stale.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// ErrLocked means that the lock is held through another open file.
var ErrLocked = errors.New("locked by another process")

// TryLock takes an exclusive lock on an existing file or directory, without waiting.
// It returns an *fs.PathError if the path cannot be opened or has just been removed.
func TryLock(path string) (unlock func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	unlock = func() {
		// Closing is not enough while a child that is being started shares the descriptor.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	}
	if err = TryLockFile(file); err == nil {
		err = checkNotReplaced(file)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// checkNotReplaced detects that the previous holder removed the file, whose lock then excludes nobody.
func checkNotReplaced(file *os.File) error {
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	current, err := os.Stat(file.Name())
	if err == nil && !os.SameFile(opened, current) {
		return ErrLocked
	}
	return err
}

// Lock retries TryLock. The error is ErrLocked only if ctx has ended.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	_ = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		unlock, err = TryLock(path)
		return !errors.Is(err, ErrLocked), nil
	})
	return unlock, err
}

// TryLockFile takes an exclusive lock that lasts until every copy of the
// descriptor is closed, so a child that inherits the file holds the lock.
func TryLockFile(file *os.File) error { return try(file, syscall.LOCK_EX) }

// TryRLockFile takes a shared lock. It tests for an exclusive holder without disturbing others who test.
func TryRLockFile(file *os.File) error { return try(file, syscall.LOCK_SH) }

func try(file *os.File, mode int) error {
	err := syscall.Flock(int(file.Fd()), mode|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrLocked
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return nil
}
