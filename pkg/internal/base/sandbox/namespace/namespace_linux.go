package namespace

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// OnOwnThread runs work on a thread that ends afterwards, so work may change the thread's namespaces.
func OnOwnThread(work func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread cannot end, and /proc/self describes it.
			defer runtime.UnlockOSThread()
			result <- OnOwnThread(work)
			return
		}
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			result <- os.NewSyscallError("unshare", err)
			return
		}
		result <- work()
	}()
	return <-result
}

// New moves the calling thread into a new namespace, which lasts as long as the returned file.
func New(flag int, name string) (*os.File, error) {
	if err := unix.Unshare(flag); err != nil {
		return nil, fmt.Errorf("create a %s namespace: %w", name, ExplainLimit(err))
	}
	return os.Open("/proc/thread-self/ns/" + name)
}

// Enter moves the calling thread into namespaces.
func Enter(namespaces ...*os.File) error {
	for _, namespace := range namespaces {
		if err := unix.Setns(int(namespace.Fd()), 0); err != nil {
			return os.NewSyscallError("setns", err)
		}
	}
	return nil
}

// ExplainLimit rewords the error that the kernel gives for too many namespaces.
func ExplainLimit(err error) error {
	if errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("%w: the limit of a sysctl user.max_*_namespaces is reached", err)
	}
	return err
}
