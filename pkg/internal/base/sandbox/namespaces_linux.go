package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// onOwnThread runs work on a thread that ends afterwards, so work may change the thread's namespaces.
func onOwnThread(work func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread cannot end, and /proc/self describes it.
			defer runtime.UnlockOSThread()
			result <- onOwnThread(work)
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

// newNamespace moves the calling thread into a new namespace, which lasts as long as the returned file.
func newNamespace(flag int, name string) (*os.File, error) {
	if err := unix.Unshare(flag); err != nil {
		return nil, fmt.Errorf("create a %s namespace: %w", name, explainLimit(err))
	}
	return os.Open("/proc/thread-self/ns/" + name)
}

// enter moves the calling thread into namespaces.
func enter(namespaces ...*os.File) error {
	for _, namespace := range namespaces {
		if err := unix.Setns(fdOf(namespace), 0); err != nil {
			return os.NewSyscallError("setns", err)
		}
	}
	return nil
}

// explainLimit rewords the error that the kernel gives for too many namespaces.
func explainLimit(err error) error {
	if errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("%w: the limit of a sysctl user.max_*_namespaces is reached", err)
	}
	return err
}
