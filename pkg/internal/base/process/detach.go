package process

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Detached is a process that outlives its creator.
type Detached struct {
	// PID is its process id.
	PID int
	// Exited yields how it ended, nil for status 0, and is then closed.
	Exited <-chan error
}

// Detach starts a program in a new session, with args as its whole argv. Its stdin
// is /dev/null, its stdout and stderr are log, and it has no other descriptor of
// the caller's. The caller may close log afterwards.
func Detach(path string, args []string, env []string, dir string, log *os.File) (*Detached, error) {
	// Go sets close-on-exec only on its own descriptors. A pipe inherited from make or
	// bats would leak into the process, and they would wait for EOF until it exits.
	descriptors, err := openDescriptors()
	if err != nil {
		return nil, fmt.Errorf("list open files: %w", err)
	}
	for _, fd := range descriptors {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > syscall.Stderr && flags&unix.FD_CLOEXEC == 0 {
			syscall.CloseOnExec(fd)
			// A user's command that we start later may need it, as for <(...).
			defer func() { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFD, flags) }()
		}
	}
	cmd := &exec.Cmd{
		Path: path, Args: args, Env: env, Dir: dir, Stdout: log, Stderr: log,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		defer close(exited)
		exited <- cmd.Wait()
	}()
	return &Detached{PID: cmd.Process.Pid, Exited: exited}, nil
}

func openDescriptors() ([]int, error) { return numberedEntries(descriptorDir) }

// numberedEntries returns the names in a directory that are numbers.
func numberedEntries(path string) ([]int, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	names, err := dir.Readdirnames(0)
	var numbers []int
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}
