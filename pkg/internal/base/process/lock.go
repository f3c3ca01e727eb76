package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// ErrHeld is what Hold returns when the lock is taken.
var ErrHeld = errors.New("the lock is held by a running process")

// Hold locks lockFile, creating it if need be, until release is called or the
// process ends. Children do not inherit the lock.
//
// It is a POSIX lock, the only kind whose holder the kernel names. The process
// loses it on closing any descriptor of the file, so it must leave the file to
// this package.
func Hold(lockFile string) (release func(), err error) {
	if heldHere(lockFile) {
		return nil, fmt.Errorf("lock %s: %w", lockFile, ErrHeld)
	}
	for {
		// Not an os.File, which the garbage collector would close along with release.
		fd, err := unix.Open(lockFile, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return nil, fmt.Errorf("lock %s: %w", lockFile, err)
		}
		err = unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
		if err == nil && isOpenAs(lockFile, fd) {
			return sync.OnceFunc(func() { _ = unix.Close(fd) }), nil
		}
		_ = unix.Close(fd)
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			err = ErrHeld
		}
		if err != nil {
			return nil, fmt.Errorf("lock %s: %w", lockFile, err)
		}
		// The file was removed meanwhile, so a lock on it excludes nobody.
	}
}

// Holder asks the kernel who holds lockFile. A missing file is not held. pid is 0
// if the holder cannot be seen from here, as when it is in another container.
func Holder(lockFile string) (pid int, held bool, err error) {
	if heldHere(lockFile) {
		return os.Getpid(), true, nil
	}
	file, err := os.Open(lockFile)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	}
	if err != nil {
		return 0, false, err
	}
	defer func() { _ = file.Close() }()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); err != nil {
		return 0, false, fmt.Errorf("find the holder of %s: %w", lockFile, err)
	}
	if lock.Type == unix.F_UNLCK {
		return 0, false, nil
	}
	return max(0, int(lock.Pid)), true, nil
}

// heldHere recognises Hold's descriptor in this process. The kernel does not
// report a process's own lock, and opening the file to ask would release it.
func heldHere(lockFile string) bool {
	descriptors, _ := openDescriptors()
	return slices.ContainsFunc(descriptors, func(fd int) bool {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		return err == nil && flags&unix.O_ACCMODE == unix.O_RDWR && isOpenAs(lockFile, fd)
	})
}

func isOpenAs(path string, fd int) bool {
	var named, open unix.Stat_t
	return unix.Stat(path, &named) == nil && unix.Fstat(fd, &open) == nil &&
		named.Dev == open.Dev && named.Ino == open.Ino
}

// Terminate ends the holder of lockFile, if there is one: SIGTERM, and SIGKILL
// after grace. When it returns nil, that process's ports and files are free.
func Terminate(ctx context.Context, lockFile string, grace time.Duration) error {
	holder, err := findHolder(lockFile)
	if holder == nil {
		return err
	}
	defer func() { _ = holder.Release() }()
	gone := func() bool {
		return errors.Is(holder.Signal(unix.Signal(0)), os.ErrProcessDone) || isZombie(holder.Pid)
	}

	for _, step := range []struct {
		signal unix.Signal
		wait   time.Duration
	}{{unix.SIGTERM, grace}, {unix.SIGKILL, killTimeout}} {
		if err := holder.Signal(step.signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("signal process %d, which holds %s: %w; run this as the user who started it", holder.Pid, lockFile, err)
		}
		_ = holder.Signal(unix.SIGCONT) // A suspended process cannot act on SIGTERM.
		if await(ctx, step.wait, gone) {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("wait for process %d to end: %w", holder.Pid, err)
		}
	}
	return fmt.Errorf("process %d is still there %s after SIGKILL", holder.Pid, killTimeout)
}

// findHolder returns a handle on the holder, or nil. On Linux the handle stays
// with the process even if its pid is reused.
func findHolder(lockFile string) (*os.Process, error) {
	for {
		pid, held, err := Holder(lockFile)
		switch {
		case err != nil || !held:
			return nil, err
		case pid == 0:
			return nil, fmt.Errorf("%s is held by a process that cannot be seen from here; stop it from the container or machine where it runs", lockFile)
		case pid == os.Getpid():
			return nil, fmt.Errorf("%s is held by this very process", lockFile)
		}
		holder, err := os.FindProcess(pid)
		if err != nil {
			return nil, err
		}
		if still, _, _ := Holder(lockFile); still == pid {
			return holder, nil
		}
		_ = holder.Release()
	}
}
