package job

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
)

// terminal does a shell's job control for the command. The command starts in the background, so Ctrl-C
// reaches us and our caller, and we forward it once. When the command uses the terminal, the kernel
// suspends it, and we make it the foreground group.
type terminal struct {
	tty        *os.File // nil if this process has none
	handedOver bool
}

func openTerminal() *terminal {
	tty, _ := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	return &terminal{tty: tty}
}

// suspended handles the command being stopped by a signal.
func (t *terminal) suspended(command *process.Group, by syscall.Signal) {
	wantsTerminal := by == syscall.SIGTTIN || by == syscall.SIGTTOU
	switch {
	case wantsTerminal && t.isForeground(syscall.Getpgrp()):
		t.handedOver = t.giveTo(command.ID()) == nil
		command.Signal(syscall.SIGCONT)
	case t.tty == nil || (by == syscall.SIGSTOP && !t.handedOver):
		// Whoever stopped it continues it.
	case leadsSession():
		// There is no shell that would continue us.
		command.Signal(syscall.SIGCONT)
	case t.handedOver:
		// The shell takes over once its whole job has stopped. Its SIGCONT is forwarded.
		t.reclaim()
		_ = syscall.Kill(0, syscall.SIGSTOP)
	default:
		if wantsTerminal {
			// Ctrl-Z has reached the rest of the shell's job already, but this has not.
			_ = syscall.Kill(0, by)
		}
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	}
}

func leadsSession() bool {
	session, err := unix.Getsid(0)
	return err == nil && session == syscall.Getpgrp()
}

func (t *terminal) isForeground(group int) bool {
	if t.tty == nil {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(t.tty.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == group
}

func (t *terminal) giveTo(group int) error {
	return unix.IoctlSetPointerInt(int(t.tty.Fd()), unix.TIOCSPGRP, group)
}

func (t *terminal) reclaim() {
	if t.handedOver {
		_ = t.giveTo(syscall.Getpgrp())
		t.handedOver = false
	}
}

func (t *terminal) close() {
	if t.tty != nil {
		t.reclaim()
		_ = t.tty.Close()
	}
}

// withTerminalStops starts a program with the default action for SIGTTIN and SIGTTOU. We ignore them
// afterwards, so that we can take the terminal back from the background.
func withTerminalStops(start func()) {
	// A program inherits an ignored signal, but gets the default for a caught one.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTTIN, syscall.SIGTTOU)
	defer signal.Ignore(syscall.SIGTTIN, syscall.SIGTTOU)
	start()
}
