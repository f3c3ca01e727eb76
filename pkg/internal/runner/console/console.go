// Package console holds the standard streams of a container's first process. It writes
// the output to a rotated log, and connects the clients of kubectl attach.
package console

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/base/stdio"
)

// Console serves one run. Call Connect, Started and Close in that order. Close may also come earlier.
type Console struct {
	hasTerminal, stdinOnce bool
	log                    *logWriter
	copier                 stdio.Copier
	streams                stdio.Streams
	// input is nil unless the container has stdin.
	input *io.PipeWriter
	// closed is closed once all output has been passed to the log and the clients.
	closed    chan struct{}
	closeOnce sync.Once

	mu      sync.Mutex
	clients map[*client]struct{}
}

// Open starts an empty log at path, and makes its directory. now stamps its lines.
func Open(path string, container *corev1.Container, now func() time.Time) (*Console, error) {
	log, err := newLogWriter(path, maxFileSize, now)
	if err != nil {
		return nil, fmt.Errorf("create the container's log: %w", err)
	}
	c := &Console{hasTerminal: container.TTY, stdinOnce: container.StdinOnce, log: log, closed: make(chan struct{}), clients: map[*client]struct{}{}}
	c.streams = stdio.Streams{Stdout: output{c, containerlog.Stdout}, Stderr: output{c, containerlog.Stderr}}
	if container.Stdin {
		c.streams.Stdin, c.input = io.Pipe()
	}
	return c, nil
}

// Connect gives a command its standard streams, or asks for a terminal.
func (c *Console) Connect(command *sandbox.Command) error {
	if command.Terminal = c.hasTerminal; c.hasTerminal {
		command.Env = stdio.WithTERM(command.Env)
		return nil
	}
	if err := c.copier.OpenPipes(c.streams); err != nil {
		return fmt.Errorf("make the container's standard streams: %w", err)
	}
	command.Stdout, command.Stderr = c.copier.ChildEnds[1], c.copier.ChildEnds[2]
	if c.input != nil {
		command.Stdin = c.copier.ChildEnds[0]
	}
	return nil
}

// Started takes the command's process, or nil if that failed to start.
func (c *Console) Started(process *sandbox.Process) {
	c.copier.Started()
	if process != nil && c.hasTerminal {
		c.useTerminal(process.Terminal())
	}
}

func (c *Console) useTerminal(master *os.File) {
	if err := c.copier.UseTerminal(master, c.streams); err != nil {
		// The process gets a hangup, and its log says why.
		_, _ = fmt.Fprintln(c.streams.Stderr, "kwokctl:", err)
	}
}

// Close is called after the process has ended, and returns when the log is complete. It waits for no client.
func (c *Console) Close() {
	c.closeOnce.Do(func() {
		c.copier.Finish()
		if c.input != nil {
			_ = c.input.Close()
		}
		c.log.close()
		close(c.closed)
	})
}

// output is one of the process's two output streams. A write never fails, and waits only for the disk.
type output struct {
	console *Console
	stream  string
}

func (o output) Write(text []byte) (int, error) {
	o.console.log.write(o.stream, text)
	o.console.mu.Lock()
	defer o.console.mu.Unlock()
	for client := range o.console.clients {
		client.queue(o.stream, text)
	}
	return len(text), nil
}
