package process

import (
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Run runs a command from exec.CommandContext in its own process group, and kills that group when
// the context ends. On Linux the command also dies with this process.
func Run(command *exec.Cmd) error {
	command.SysProcAttr = childAttributes()
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	// The parent-death signal comes when the forking thread ends, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return command.Run()
}
