package hostexec

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// sizeTimeout bounds the wait for the first size, which a program may ask for at once and some clients never send.
const sizeTimeout = time.Second

// Size is that of a terminal, in characters.
type Size struct{ Width, Height uint16 }

func (s *stdio) openTerminal(command Command) error {
	blocking, childEnd, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	defer func() { _ = blocking.Close() }()
	s.childEnds = []*os.File{childEnd, childEnd, childEnd}
	parentEnd, err := pollable(blocking)
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	s.parentEnds = []*os.File{parentEnd}
	s.copyOutput(command.Stdout, terminalOutput{output{parentEnd, &s.ended}})
	if command.Stdin != nil {
		typed := &terminalInput{terminal: parentEnd}
		go Feed(typed, command.Stdin, typed.end)
	}
	if command.NextSize != nil {
		followSize(parentEnd, command.NextSize)
	}
	return nil
}

// pollable returns a copy of a file whose reads and writes end at a deadline or at Close.
func pollable(file *os.File) (*os.File, error) {
	if err := unix.SetNonblock(int(file.Fd()), true); err != nil {
		return nil, err
	}
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// followSize returns once the terminal has its first size.
func followSize(terminal *os.File, next func() (Size, bool)) {
	resize := func() bool {
		size, more := next()
		// Unlike pty.Setsize, this is safe while the file is being closed.
		if raw, err := terminal.SyscallConn(); more && err == nil {
			_ = raw.Control(func(fd uintptr) {
				_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: size.Width, Row: size.Height})
			})
		}
		return more
	}
	sized := make(chan struct{})
	go func() {
		more := resize()
		close(sized)
		for more {
			more = resize()
		}
	}()
	select {
	case <-sized:
	case <-time.After(sizeTimeout):
	}
}

// terminalOutput reads from a terminal. Linux ends the output with EIO,
// sometimes before the last bytes have arrived. A second read waits for them.
type terminalOutput struct{ terminal io.Reader }

func (t terminalOutput) Read(buffer []byte) (int, error) {
	count, err := t.terminal.Read(buffer)
	if errors.Is(err, unix.EIO) {
		return t.terminal.Read(buffer)
	}
	return count, err
}

// terminalInput writes to a terminal. A terminal's input cannot be closed, so end sends Ctrl-D.
type terminalInput struct {
	terminal io.Writer
	midLine  bool
}

func (t *terminalInput) Write(keys []byte) (int, error) {
	if last := len(keys) - 1; last >= 0 {
		t.midLine = keys[last] != '\n' && keys[last] != '\r'
	}
	return t.terminal.Write(keys)
}

// end sends Ctrl-D, twice in the middle of a line, where the first one only flushes that line.
func (t *terminalInput) end() error {
	keys := "\x04"
	if t.midLine {
		keys += keys
	}
	_, err := io.WriteString(t.terminal, keys)
	return err
}
