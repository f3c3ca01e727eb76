package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestLockWaitsForTheHolder(t *testing.T) {
	dir := t.TempDir()
	unlock := testutil.Must(TryLock(dir))(t)
	if _, err := TryLock(dir); !errors.Is(err, ErrLocked) {
		t.Fatalf("while locked: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := Lock(ctx, dir); !errors.Is(err, ErrLocked) {
		t.Fatalf("at the timeout: %v", err)
	}

	time.AfterFunc(50*time.Millisecond, unlock)
	testutil.Must(Lock(t.Context(), dir))(t)()
}

func TestARemovedOrReplacedPathIsNotLocked(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "dir")
	testutil.NoError(t, os.Mkdir(dir, 0o700))
	opened := testutil.Must(os.Open(dir))(t)
	defer func() { _ = opened.Close() }()

	testutil.NoError(t, os.Rename(dir, dir+".old"))
	if err := checkNotReplaced(opened); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("removed: %v", err)
	}
	testutil.NoError(t, os.Mkdir(dir, 0o700))
	if err := checkNotReplaced(opened); !errors.Is(err, ErrLocked) {
		t.Errorf("replaced: %v", err)
	}
}
