//go:build unix

package kwoktest

import (
	"os/exec"
	"syscall"
)

// detach keeps a terminal's Ctrl-C from the command, so that a suite which
// handles the signal still has its cluster while it cleans up.
func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
}
