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

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

const (
	// reapGrace is the time between Reap's SIGTERM and its SIGKILL.
	reapGrace = 5 * time.Second
	// releaseTimeout is how long a process that is already dying may keep its lock.
	releaseTimeout = 2 * time.Second
	pollInterval   = 5 * time.Millisecond
)

// createPIDFile makes a new file, so that no lock on an earlier one counts, and
// locks it. A flock goes with the open file, so a child that inherits it holds it.
func createPIDFile(path string) (*os.File, error) {
	if err := removePIDFile(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), file.Close())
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
	released := func() bool {
		return !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	}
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

// await reports whether done came true before the limit or the end of ctx.
func await(ctx context.Context, limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for !done() {
		if !interrupt.Sleep(ctx, pollInterval) {
			return done()
		}
	}
	return true
}

// hasEnded reports whether the process is gone or only waits to be collected.
func hasEnded(pid int) bool {
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) || isZombie(pid)
}
