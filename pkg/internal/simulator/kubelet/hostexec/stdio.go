package hostexec

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// drainTimeout ends output that only a process outside the session still holds open.
const drainTimeout = time.Second

// stdio copies bytes between a command's streams and the files of its process.
type stdio struct {
	// childEnds are the process's stdin, stdout and stderr.
	childEnds  []*os.File
	parentEnds []*os.File
	copies     sync.WaitGroup
	ended      atomic.Bool
}

func connect(command Command) (*stdio, error) {
	s, open := &stdio{}, (*stdio).openPipes
	if command.Terminal {
		open = (*stdio).openTerminal
	}
	if err := open(s, command); err != nil {
		s.finish()
		return nil, err
	}
	return s, nil
}

func (s *stdio) openPipes(command Command) error {
	childEnd, parentEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	s.childEnds, s.parentEnds = append(s.childEnds, childEnd), append(s.parentEnds, parentEnd)
	go Feed(parentEnd, command.Stdin, parentEnd.Close)
	for _, to := range []io.Writer{command.Stdout, command.Stderr} {
		parentEnd, childEnd, err := os.Pipe()
		if err != nil {
			return err
		}
		s.childEnds, s.parentEnds = append(s.childEnds, childEnd), append(s.parentEnds, parentEnd)
		s.copyOutput(to, output{parentEnd, &s.ended})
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

func (s *stdio) copyOutput(to io.Writer, from io.Reader) {
	if to == nil {
		to = io.Discard
	}
	s.copies.Go(func() { _, _ = io.Copy(to, from) })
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

// started leaves the process as the only holder of its files.
func (s *stdio) started() {
	for _, file := range s.childEnds {
		_ = file.Close()
	}
}

// finish waits for the output of a process that has ended, or never started.
func (s *stdio) finish() {
	s.started()
	s.ended.Store(true)
	for _, file := range s.parentEnds {
		_ = file.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	s.copies.Wait()
	for _, file := range s.parentEnds {
		_ = file.Close()
	}
}
