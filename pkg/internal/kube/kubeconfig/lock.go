package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/filelock"
)

// Two locks guard a kubeconfig. kwokctl processes take a flock on its directory,
// which the kernel releases when the holder dies. kubectl creates FILE.lock. We
// wait for that one but never take it, as one left by a killed process would block
// kubectl forever; instead a write is retried if kubectl wrote in between.
const (
	// busyTimeout bounds the wait for other writers.
	busyTimeout = 30 * time.Second
	// kubectlLockMaxAge is the age past which kubectl's lock is not waited for.
	kubectlLockMaxAge = 5 * time.Second
	retryInterval     = 10 * time.Millisecond
)

// errBusy marks an attempt that changed nothing and can be retried.
var errBusy = errors.New("another program is using it")

// inspect locks and reads the files, and calls use unless there are none. It
// retries for as long as the result is errBusy, up to busyTimeout.
func inspect(ctx context.Context, paths []string, use func(fileList) error) error {
	var err error
	_ = wait.PollUntilContextTimeout(ctx, retryInterval, busyTimeout, true, func(context.Context) (bool, error) {
		err = inspectOnce(paths, use)
		return !errors.Is(err, errBusy), nil
	})
	switch {
	case !errors.Is(err, errBusy):
		return err
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", err, ctx.Err())
	}
	return fmt.Errorf("%w; try again when it has finished", err)
}

func inspectOnce(paths []string, use func(fileList) error) error {
	list := locate(paths)
	if len(list) == 0 {
		return nil
	}
	unlock, err := list.lockDirectories()
	defer unlock()
	if err != nil {
		return err
	}
	for _, f := range list {
		if f.problem == nil {
			f.problem = f.load()
		}
		// kubectl writes in place, so what was read under its lock may be truncated.
		if err := f.checkKubectlLock(); errors.Is(err, errBusy) {
			return err
		}
		if f.problem == nil && f.changedOnDisk() {
			return fmt.Errorf("kubeconfig %s keeps changing: %w", f.path, errBusy)
		}
	}
	return use(list)
}

// lockDirectories locks those of the files' directories that can be opened, in
// an order that all processes share. unlock is to be called even after an error.
func (l fileList) lockDirectories() (unlock func(), err error) {
	held := map[string]func(){}
	unlock = func() {
		for _, unlockDir := range held {
			unlockDir()
		}
	}
	var paths []string
	for _, f := range l {
		paths = append(paths, f.dir())
	}
	slices.Sort(paths)
	for _, path := range paths {
		if slices.ContainsFunc(slices.Collect(maps.Keys(held)), func(dir string) bool { return sameFile(dir, path) }) {
			continue
		}
		// With the slash, only a directory is opened. Opening a FIFO would block.
		unlockDir, err := filelock.TryLock(path + "/")
		if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
			continue // Its files stay unlocked, and edit writes none of those.
		} else if errors.Is(err, filelock.ErrLocked) {
			err = errBusy
		}
		if err != nil {
			return unlock, fmt.Errorf("lock the kubeconfig directory %s: %w", path, err)
		}
		held[path] = unlockDir
		for _, f := range l {
			f.locked = f.locked || sameFile(f.dir(), path)
		}
	}
	return unlock, nil
}

func (f *file) dir() string { return filepath.Dir(f.target) }

// checkKubectlLock returns errBusy while kubectl's lock is recent, and a permanent
// error once it is stale.
func (f *file) checkKubectlLock() error {
	for _, lock := range []string{f.path + ".lock", f.target + ".lock"} {
		info, err := os.Lstat(lock)
		if err != nil {
			continue
		}
		if time.Since(info.ModTime()).Abs() < kubectlLockMaxAge {
			return fmt.Errorf("kubeconfig %s is locked by %s: %w", f.path, lock, errBusy)
		}
		return fmt.Errorf("kubeconfig %s is locked by %s; remove that file if no kubectl is running", f.path, lock)
	}
	return nil
}

// changedOnDisk reports whether the file is no longer as it was read.
func (f *file) changedOnDisk() bool {
	data, err := os.ReadFile(f.target)
	return errors.Is(err, fs.ErrNotExist) == f.exists() || !slices.Equal(data, f.data)
}
