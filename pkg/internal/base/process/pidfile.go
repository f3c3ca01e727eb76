package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/filelock"
)

const (
	// reapGrace is the time between Reap's SIGTERM and its SIGKILL.
	reapGrace = 5 * time.Second
	// releaseTimeout is how long a process that is already dying may keep its lock.
	releaseTimeout = 2 * time.Second
	pollInterval   = 5 * time.Millisecond
)

// createPIDFile makes a new file, so that a lock on an earlier one does not apply,
// and locks it. The child inherits the open file, and with it the lock.
func createPIDFile(path string) (*os.File, error) {
	if err := removePIDFile(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	if err := filelock.TryLockFile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func removePIDFile(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Reap ends the process group that a killed supervisor left behind, and removes
// its pid file. Unless that group holds the file's lock, nobody is signalled. It is
// an error if someone else holds it, as a descendant of the child may be running.
func Reap(pidFile string) error {
	file, err := os.Open(pidFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	released := func() bool { return !errors.Is(filelock.TryRLockFile(file), filelock.ErrLocked) }
	if released() {
		return removePIDFile(pidFile)
	}

	ctx := context.Background()
	leader, ok := readPID(file)
	if !ok || !groupHasOpen(leader, file) {
		if !await(ctx, releaseTimeout, released) {
			err = fmt.Errorf("%s was locked by a process that it does not name; that process was left running", pidFile)
		}
		return errors.Join(err, removePIDFile(pidFile))
	}
	gone := func() bool { return released() && hasEnded(leader) }
	signalGroup(leader, syscall.SIGTERM, syscall.SIGCONT)
	await(ctx, reapGrace, gone)
	signalGroup(leader, syscall.SIGKILL)
	if !await(ctx, killTimeout, gone) {
		return fmt.Errorf("process %d of %s is still there %s after SIGKILL", leader, pidFile, killTimeout)
	}
	return removePIDFile(pidFile)
}

// readPID refuses 0, 1 and negative numbers, which kill takes to mean many processes.
func readPID(file *os.File) (int, bool) {
	text, err := io.ReadAll(io.LimitReader(file, 32))
	if err != nil {
		return 0, false
	}
	pid, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32)
	return int(pid), err == nil && pid > 1
}

// await reports whether done became true before the timeout or the end of ctx.
func await(ctx context.Context, timeout time.Duration, done func() bool) bool {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(context.Context) (bool, error) { return done(), nil })
	return err == nil || done()
}

// hasEnded reports whether the process is gone or is a zombie.
func hasEnded(pid int) bool {
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) || isZombie(pid)
}
