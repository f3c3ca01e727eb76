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

// Stage waits for the sole right to write the cached file at home, and returns an empty directory to
// prepare it in. The directory is itself the lock, which dies with its holder.
func (c Cache) Stage(ctx context.Context, home string) (dir string, done func(), err error) {
	// Relative, so that all who reach the cache agree on the name, by whatever path.
	key, err := filepath.Rel(c.Dir, home)
	if err != nil {
		return "", nil, err
	}
	lockDir := filepath.Join(c.Dir, ".partial-"+shortHash(key))
	unlock, err := createAndLock(ctx, lockDir)
	if errors.Is(err, filelock.ErrLocked) {
		return "", nil, fmt.Errorf("wait for another download of %s: %w", filepath.Base(home), context.Cause(ctx))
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
