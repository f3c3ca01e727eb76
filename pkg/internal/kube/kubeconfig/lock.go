package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

// Two locks guard a kubeconfig. Among ourselves it is a flock on its directory,
// which the kernel drops when the holder dies. kubectl's is the file FILE.lock. We
// wait for that one but never take it, as one left by a killed process would block
// kubectl for good; instead a write starts over if kubectl came in between.
const (
	// busyLimit bounds the wait for other writers.
	busyLimit = 30 * time.Second
	// kubectlLockLimit is the age past which kubectl's lock is not waited for.
	kubectlLockLimit = 5 * time.Second
	retryInterval    = 10 * time.Millisecond
)

// errBusy marks an attempt that changed nothing and is worth repeating.
var errBusy = errors.New("another program is using it")

// inspect locks and reads the files, and calls use unless there are none. It
// starts over for as long as the result is errBusy, up to busyLimit.
func inspect(ctx context.Context, paths []string, use func(fileList) error) error {
	deadline := time.Now().Add(busyLimit)
	for {
		err := inspectOnce(paths, use)
		if !errors.Is(err, errBusy) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w; try again when it has finished", err)
		}
		if !interrupt.Sleep(ctx, retryInterval) {
			return fmt.Errorf("%w: %w", err, ctx.Err())
		}
	}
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
		// kubectl writes in place, so what was read under its lock may be cut short.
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
	var held []*os.File
	unlock = func() {
		for _, dir := range held {
			// Closing is not enough while a child that is being started shares the descriptor.
			_ = unix.Flock(int(dir.Fd()), unix.LOCK_UN)
			_ = dir.Close()
		}
	}
	var paths []string
	for _, f := range l {
		paths = append(paths, f.dir())
	}
	slices.Sort(paths)
	for _, path := range paths {
		if slices.ContainsFunc(held, func(dir *os.File) bool { return sameFile(dir.Name(), path) }) {
			continue
		}
		dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			continue // Its files stay unlocked, and edit writes none of those.
		}
		held = append(held, dir)
		if err = unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
			err = errBusy
		}
		if err != nil {
			return unlock, fmt.Errorf("lock the kubeconfig directory %s: %w", path, err)
		}
		for _, f := range l {
			f.locked = f.locked || sameFile(f.dir(), path)
		}
	}
	return unlock, nil
}

func (f *file) dir() string { return filepath.Dir(f.target) }

// checkKubectlLock returns errBusy while kubectl's lock is young, and a lasting
// error once it is old.
func (f *file) checkKubectlLock() error {
	for _, lock := range []string{f.path + ".lock", f.target + ".lock"} {
		info, err := os.Lstat(lock)
		if err != nil {
			continue
		}
		if time.Since(info.ModTime()).Abs() < kubectlLockLimit {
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
