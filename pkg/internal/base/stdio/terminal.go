package stdio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// sizeTimeout bounds the wait for the first size, which a program may ask for at once and some clients never send.
const sizeTimeout = time.Second

// Size is that of a terminal, in characters.
type Size struct{ Width, Height uint16 }

// OpenTerminal makes a terminal for a process that has yet to start. All its output goes to Stdout.
func (c *Copier) OpenTerminal(streams Streams) error {
	parentEnd, childEnd, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	c.ChildEnds = []*os.File{childEnd, childEnd, childEnd}
	return c.UseTerminal(parentEnd, streams)
}

// UseTerminal takes over the master of a process's terminal, and closes that file.
func (c *Copier) UseTerminal(master *os.File, streams Streams) error {
	defer func() { _ = master.Close() }()
	terminal, err := pollable(master)
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.terminal, c.parentEnds = terminal, []*os.File{terminal}
	c.applySize()
	c.copyOutput(streams.Stdout, terminalOutput{output{terminal, &c.ended}})
	if streams.Stdin != nil {
		typed := &terminalInput{terminal: terminal}
		go Feed(typed, streams.Stdin, typed.end)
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

// Resize sets the size of the terminal, now or once there is one.
func (c *Copier) Resize(size Size) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size = size
	c.applySize()
}

// Size returns what Resize was last given.
func (c *Copier) Size() Size {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size
}

// applySize needs the lock. Unlike pty.Setsize, it is safe while the terminal is nil or being closed.
func (c *Copier) applySize() {
	if raw, err := c.terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: c.size.Width, Row: c.size.Height})
		})
	}
}

// WithTERM adds the variable that container runtimes give a process with a terminal, unless env has it.
func WithTERM(env []string) []string {
	if slices.ContainsFunc(env, func(variable string) bool { return strings.HasPrefix(variable, "TERM=") }) {
		return env
	}
	return append(slices.Clip(env), "TERM=xterm")
}

// NextSize waits for the size of a client's terminal, and then for each change.
type NextSize func() (width, height uint16, more bool)

// FollowSize passes each size to resize, until there are no more. It returns after the first. next may be nil.
func FollowSize(next NextSize, resize func(Size)) {
	if next == nil {
		return
	}
	step := func() bool {
		width, height, more := next()
		if more {
			resize(Size{width, height})
		}
		return more
	}
	sized := make(chan struct{})
	go func() {
		more := step()
		close(sized)
		for more {
			more = step()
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
