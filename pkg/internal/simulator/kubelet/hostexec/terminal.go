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

// sizePatience bounds the wait for the first size, which a program may ask for at once and some clients never send.
const sizePatience = time.Second

// Size is that of a terminal, in characters.
type Size struct{ Width, Height uint16 }

func (w *wires) openTerminal(command Command) error {
	blocking, theirs, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	defer func() { _ = blocking.Close() }()
	w.theirs = []*os.File{theirs, theirs, theirs}
	ours, err := pollable(blocking)
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	w.ours = []*os.File{ours}
	w.carry(command.Stdout, screen{output{ours, &w.ended}})
	if command.Stdin != nil {
		typed := &keyboard{terminal: ours}
		go Feed(typed, command.Stdin, typed.end)
	}
	if command.NextSize != nil {
		followSize(ours, command.NextSize)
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
	case <-time.After(sizePatience):
	}
}

// screen is a terminal's output. Linux ends it with EIO, now and then while the
// last bytes are still on their way. A read that begins after that waits for them.
type screen struct{ terminal io.Reader }

func (s screen) Read(buffer []byte) (int, error) {
	count, err := s.terminal.Read(buffer)
	if errors.Is(err, unix.EIO) {
		return s.terminal.Read(buffer)
	}
	return count, err
}

// keyboard is a terminal's input, which cannot be closed: its end is typed.
type keyboard struct {
	terminal io.Writer
	midLine  bool
}

func (k *keyboard) Write(keys []byte) (int, error) {
	if last := len(keys) - 1; last >= 0 {
		k.midLine = keys[last] != '\n' && keys[last] != '\r'
	}
	return k.terminal.Write(keys)
}

// end types Ctrl-D. Within a line the first one only hands that line over.
func (k *keyboard) end() error {
	keys := "\x04"
	if k.midLine {
		keys += keys
	}
	_, err := io.WriteString(k.terminal, keys)
	return err
}
