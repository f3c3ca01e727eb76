package sandbox

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// child is a process that a script started. Waiting for it takes no thread.
type child struct {
	pid   int
	pidfd *os.File

	// mu keeps a signal from reaching another process that has taken the pid.
	mu     sync.Mutex
	reaped bool
	exit   Exit
	cpu    time.Duration
}

func watchChild(pid int) (*child, error) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
		_, _ = unix.Wait4(pid, nil, 0, nil)
		return nil, os.NewSyscallError("pidfd_open", err)
	}
	return &child{pid: pid, pidfd: os.NewFile(uintptr(fd), "pidfd")}, nil
}

// wait must be called once.
func (c *child) wait() Exit {
	defer closeAll(c.pidfd)
	if raw, err := c.pidfd.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool { return c.reap() })
	}
	// This repeats only if the poller refused the descriptor.
	for !c.reap() {
		time.Sleep(10 * time.Millisecond)
	}
	return c.exit
}

func (c *child) reap() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reaped {
		return true
	}
	var status unix.WaitStatus
	var usage unix.Rusage
	if pid, _ := unix.Wait4(c.pid, &status, unix.WNOHANG, &usage); pid == 0 {
		return false
	}
	c.reaped = true
	c.cpu = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	c.exit = Exit{Code: status.ExitStatus()}
	if status.Signaled() {
		c.exit.Code = signalExitBase + int(status.Signal())
	}
	return true
}

func (c *child) signal(signal Signal) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reaped {
		return nil
	}
	if signal == unix.SIGKILL {
		_ = unix.Kill(-c.pid, signal)
	}
	return os.NewSyscallError("kill", unix.Kill(c.pid, signal))
}

// join moves the calling thread into some of the child's namespaces.
func (c *child) join(namespaces int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reaped {
		return unix.ESRCH
	}
	return unix.Setns(fdOf(c.pidfd), namespaces)
}
