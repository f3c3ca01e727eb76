package download

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/base/filelock"
)

// StagingDir waits for an exclusive lock on the cached file at dest, and returns an empty directory to
// prepare it in. The lock is on its parent directory, and is released if the process dies.
func (c Cache) StagingDir(ctx context.Context, dest string) (dir string, done func(), err error) {
	// Relative, so that processes agree on the name even if they reach the cache by different paths.
	key, err := filepath.Rel(c.Dir, dest)
	if err != nil {
		return "", nil, err
	}
	lockDir := filepath.Join(c.Dir, ".partial-"+shortHash(key))
	unlock, err := createAndLock(ctx, lockDir)
	if errors.Is(err, filelock.ErrLocked) {
		return "", nil, fmt.Errorf("wait for another download of %s: %w", filepath.Base(dest), context.Cause(ctx))
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w; set KWOK_CACHE_DIR to a directory that you can write to", err)
	}
	done = func() {
		_ = os.RemoveAll(lockDir)
		unlock()
	}
	dir = filepath.Join(lockDir, "files")
	// A holder that was killed has left its files.
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		done()
		return "", nil, err
	}
	return dir, done, nil
}

// createAndLock starts over when the previous holder has removed the directory.
func createAndLock(ctx context.Context, dir string) (unlock func(), err error) {
	for {
		if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
			return nil, err
		}
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if unlock, err := filelock.Lock(ctx, dir); !errors.Is(err, fs.ErrNotExist) {
			return unlock, err
		}
		if ctx.Err() != nil {
			return nil, filelock.ErrLocked
		}
	}
}
