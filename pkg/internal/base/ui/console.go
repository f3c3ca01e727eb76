// Package ui is the one place that knows about the terminal. Results go to
// stdout; progress, warnings and hints go to stderr.
package ui

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"

	"golang.org/x/term"
)

// Streams are a program's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Console writes messages to stderr. Its methods are safe for concurrent use.
type Console struct {
	Streams
	// Level hides messages below it.
	Level slog.Level

	animate bool
	hints   bool

	mu sync.Mutex
	// transient says that stderr's last line is a spinner, to be overwritten.
	transient bool
}

// NewConsole looks at the streams to choose between a spinner and plain lines.
func NewConsole(streams Streams, getenv func(string) string) *Console {
	return &Console{
		Streams: streams,
		animate: isTerminal(streams.Err) && getenv("TERM") != "dumb",
		hints:   isTerminal(streams.Out),
	}
}

func isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// OutIsTerminal reports whether stdout is a terminal.
func (c *Console) OutIsTerminal() bool { return isTerminal(c.Out) }

// columns reads the terminal's width each time, as the window may be resized.
func (c *Console) columns() int {
	if file, ok := c.Err.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 80
}

// Debug writes a line that only --v debug shows.
func (c *Console) Debug(line string) { c.print(slog.LevelDebug, line) }

// Info writes a line.
func (c *Console) Info(line string) { c.print(slog.LevelInfo, line) }

// Warn writes a warning.
func (c *Console) Warn(line string) { c.print(slog.LevelWarn, "Warning: "+line) }

// Result writes a result to stderr at any log level. It is for commands whose stdout belongs to another program.
func (c *Console) Result(line string) { c.print(c.Level, line) }

// Hint writes advice that is only for a person, and so only when stdout is a terminal.
func (c *Console) Hint(line string) {
	if c.hints {
		c.Info(line)
	}
}

const clearLine = "\r\x1b[K"

// draw shows a line that the next draw or message overwrites.
func (c *Console) draw(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transient = true
	_, _ = io.WriteString(c.Err, clearLine+line)
}

func (c *Console) print(level slog.Level, line string) {
	if level < c.Level {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transient {
		line, c.transient = clearLine+line, false
	}
	_, _ = fmt.Fprintln(c.Err, line)
}
