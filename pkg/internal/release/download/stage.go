package download

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

// Stage waits for the sole right to write the cached file at home, and returns an empty directory to
// prepare it in. The directory is itself the lock, which dies with its holder.
func (c Cache) Stage(ctx context.Context, home string) (dir string, done func(), err error) {
	// Relative, so that all who reach the cache agree on the name, by whatever path.
	key, err := filepath.Rel(c.Dir, home)
	if err != nil {
		return "", nil, err
	}
	lockDir := filepath.Join(c.Dir, ".partial-"+shortHash(key))
	lock, err := tryLock(lockDir)
	for lock == nil && err == nil {
		if !interrupt.Sleep(ctx, 20*time.Millisecond) {
			return "", nil, fmt.Errorf("wait for another download of %s: %w", filepath.Base(home), context.Cause(ctx))
		}
		lock, err = tryLock(lockDir)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w; set KWOK_CACHE_DIR to a directory that you can write to", err)
	}
	done = func() {
		_ = os.RemoveAll(lockDir)
		_ = lock.Close()
	}
	dir = filepath.Join(lockDir, "files")
	// A holder that was killed has left its files.
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		done()
		return "", nil, err
	}
	return dir, done, nil
}

// tryLock returns no file and no error if the directory is, or just was, another's.
func tryLock(dir string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	lock, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if err == nil && isOpenAs(lock, dir) {
		return lock, nil
	}
	_ = lock.Close()
	if err == nil || errors.Is(err, unix.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, fmt.Errorf("lock %s: %w", dir, err)
}

func isOpenAs(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}
