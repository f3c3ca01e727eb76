package job

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// session is an interactive shell on a terminal, in which $SELF is the test binary.
type session struct {
	t        *testing.T
	keyboard *os.File
	screen   *bufio.Reader
	// fd is the keyboard's, whose Fd method would turn its deadline off.
	fd, shell int
}

func newSession(t *testing.T) session {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("this test needs bash")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	check(err)
	master := os.NewFile(uintptr(fd), "terminal")
	check(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	check(err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	shell := exec.Command("bash", "--norc", "-i")
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HISTFILE=", "TERM=dumb", "PS1=outer> ", "SELF=" + self(t)}
	shell.Stdin, shell.Stdout, shell.Stderr = terminal, terminal, terminal
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	check(shell.Start())
	check(terminal.Close())
	t.Cleanup(func() {
		_ = master.Close() // The hangup ends the shell and its jobs.
		_ = shell.Wait()
	})
	check(master.SetReadDeadline(time.Now().Add(waitTimeout)))
	s := session{t: t, keyboard: master, screen: bufio.NewReader(master), fd: fd, shell: shell.Process.Pid}
	s.answer("", "outer> ")
	return s
}

// answer types keys, and waits for each of the texts in turn.
func (s session) answer(keys string, texts ...string) {
	s.t.Helper()
	if _, err := s.keyboard.WriteString(keys); err != nil {
		s.t.Fatal(err)
	}
	for _, text := range texts {
		expect(s.t, s.screen, text)
	}
}

// resume waits until fg has given the terminal away. The shell names the job
// before that, and a signal that is typed in between would be lost on the shell.
func (s session) resume() {
	s.t.Helper()
	s.answer("fg\n")
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if group, err := unix.IoctlGetUint32(s.fd, unix.TIOCGPGRP); err == nil && int(group) != s.shell {
			return
		}
	}
	s.t.Fatal("the shell keeps the terminal after fg")
}

const (
	ctrlC    = "\x03"
	ctrlZ    = "\x1a"
	ctrlQuit = "\x1c"
)

func TestCtrlCComesOnce(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.answer("$SELF run $SELF listen\n", "listening")
	s.answer(ctrlC, "got interrupt")
	s.answer(ctrlZ, "Stopped", "outer> ")
	s.resume()
	s.answer(ctrlQuit, "total 1\r", "interrupted by SIGINT", "outer> ")
}

func TestInteractiveShell(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	// The script needs the terminal back.
	s.answer(`sh -c '$SELF run env PS1=in"ner> " bash --norc; read line; echo got-$line'`+"\n", "inner> ")
	s.answer("$SELF listen\n", "listening")
	s.answer(ctrlC, "got interrupt")
	s.answer(ctrlQuit, "total 1\r", "inner> ")
	s.answer("exit 5\n", "exited with code 5; <nil>")
	s.answer("back\n", "got-back", "outer> ")
}

func TestCommandThatReadsTheTerminal(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.answer(`$SELF run sh -c 'while read line; do echo got-$line; done'`+"\none\n", "got-one")
	s.answer(ctrlZ, "Stopped", "outer> ")
	s.resume()
	s.answer("two\n", "got-two")
	s.answer(ctrlC, "interrupted by SIGINT", "outer> ")
}
