package process

import (
	"errors"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// afterExitScript waits for EOF on its stdin, which comes when this process dies. The command
// is passed in variables, so that the shell does not look like that command in ps.
const afterExitScript = `read -r _; [ -s "$KWOKCTL_IF" ] && exec "$KWOKCTL_PROGRAM" "$KWOKCTL_COMMAND" "$KWOKCTL_ARGUMENT"`

// RunAfterExit runs a program once this process has exited, for any reason, if the file
// at marker is not empty then. A shell does the waiting, as it needs almost no memory.
func RunAfterExit(marker, program, command, argument string) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(reader.Close(), writer.Close()) }()
	// Only the kernel closes this copy. A finalizer or a deferred call would do so before a panic is printed.
	if _, err := unix.FcntlInt(writer.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return err
	}
	shell := exec.Command("/bin/sh", "-c", afterExitScript, "kwokctl-guard")
	shell.Env = append(os.Environ(), "KWOKCTL_IF="+marker, "KWOKCTL_PROGRAM="+program, "KWOKCTL_COMMAND="+command, "KWOKCTL_ARGUMENT="+argument)
	shell.Stdin, shell.Stdout, shell.Stderr = reader, os.Stdout, os.Stderr
	if err := shell.Start(); err != nil {
		return err
	}
	go func() { _ = shell.Wait() }()
	return nil
}
