package job

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// The exit codes that are not the command's own. They are those of env, timeout and shells.
const (
	CodeOwnFailure = 125
	CodeCannotRun  = 126
	CodeNotFound   = 127
	signalBase     = 128
)

// Error is a failure that has an exit code.
type Error struct {
	Code  int
	Cause error
}

func (e *Error) Error() string { return e.Cause.Error() }

func (e *Error) Unwrap() error { return e.Cause }

// Code is the exit code for the outcome of a run.
func Code(err error) int {
	if err == nil {
		return 0
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return CodeOwnFailure
}

// exitError is nil for a program that succeeded.
func exitError(name string, status syscall.WaitStatus) error {
	if status.Exited() && status.ExitStatus() == 0 {
		return nil
	}
	code := status.ExitStatus()
	if status.Signaled() {
		code = signalBase + int(status.Signal())
	}
	return &Error{Code: code, Cause: fmt.Errorf("%s %s", name, describe(status))}
}

func describe(status syscall.WaitStatus) string {
	if status.Signaled() {
		return "was ended by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with code %d", status.ExitStatus())
}
