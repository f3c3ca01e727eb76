// Package stdio copies bytes between a client's streams and the pipes or the terminal of a process.
package stdio

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// drainTimeout ends output that only another process still holds open.
const drainTimeout = time.Second

// Streams are a client's side. Any of them may be nil. A read of Stdin may still be waiting after Finish.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Copier serves one process. Call one of OpenPipes, OpenTerminal and UseTerminal, and in any case Finish.
type Copier struct {
	// ChildEnds are the process's stdin, stdout and stderr.
	ChildEnds  []*os.File
	parentEnds []*os.File
	copies     sync.WaitGroup
	ended      atomic.Bool

	// mu guards these, as a size may arrive before the terminal.
	mu       sync.Mutex
	terminal *os.File
	size     Size
}

// OpenPipes makes three pipes for a process that has yet to start.
func (c *Copier) OpenPipes(streams Streams) error {
	childEnd, parentEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	c.ChildEnds, c.parentEnds = append(c.ChildEnds, childEnd), append(c.parentEnds, parentEnd)
	go Feed(parentEnd, streams.Stdin, parentEnd.Close)
	for _, to := range []io.Writer{streams.Stdout, streams.Stderr} {
		parentEnd, childEnd, err := os.Pipe()
		if err != nil {
			return err
		}
		c.ChildEnds, c.parentEnds = append(c.ChildEnds, childEnd), append(c.parentEnds, parentEnd)
		c.copyOutput(to, output{parentEnd, &c.ended})
	}
	// Go's pipes do not block, which other programs do not expect.
	for _, file := range c.ChildEnds {
		if err := unix.SetNonblock(int(file.Fd()), false); err != nil {
			return err
		}
	}
	return nil
}

// Feed copies input, which may be nil, and then calls end. If a write fails it discards
// the rest, because a disconnect is seen only after all earlier input is read.
func Feed(to io.Writer, input io.Reader, end func() error) {
	if input != nil {
		if _, err := io.Copy(to, input); err != nil {
			_, _ = io.Copy(io.Discard, input)
		}
	}
	_ = end()
}

func (c *Copier) copyOutput(to io.Writer, from io.Reader) {
	if to == nil {
		to = io.Discard
	}
	c.copies.Go(func() { _, _ = io.Copy(to, from) })
}

// output sets a deadline for each read, so that a slow client loses nothing.
type output struct {
	file  *os.File
	ended *atomic.Bool
}

func (o output) Read(buffer []byte) (int, error) {
	if o.ended.Load() {
		_ = o.file.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	return o.file.Read(buffer)
}

// Started leaves the process as the only holder of its files.
func (c *Copier) Started() {
	for _, file := range c.ChildEnds {
		_ = file.Close()
	}
}

// Finish waits for the output of a process that has ended, or never started.
func (c *Copier) Finish() {
	c.Started()
	c.ended.Store(true)
	for _, file := range c.parentEnds {
		_ = file.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	c.copies.Wait()
	c.Abort()
}

// Abort drops the output that has not been read yet. It may be called during Finish.
func (c *Copier) Abort() {
	for _, file := range c.parentEnds {
		_ = file.Close()
	}
}
