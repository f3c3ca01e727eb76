package hostexec

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// strayPatience ends output that only a process which left the session still holds open.
const strayPatience = time.Second

// wires carry bytes between a command's streams and the files of its process.
type wires struct {
	// theirs are the process's stdin, stdout and stderr.
	theirs []*os.File
	ours   []*os.File
	copies sync.WaitGroup
	ended  atomic.Bool
}

func connect(command Command) (*wires, error) {
	w, open := &wires{}, (*wires).openPipes
	if command.Terminal {
		open = (*wires).openTerminal
	}
	if err := open(w, command); err != nil {
		w.finish()
		return nil, err
	}
	return w, nil
}

func (w *wires) openPipes(command Command) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	w.theirs, w.ours = append(w.theirs, theirs), append(w.ours, ours)
	go Feed(ours, command.Stdin, ours.Close)
	for _, to := range []io.Writer{command.Stdout, command.Stderr} {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return err
		}
		w.theirs, w.ours = append(w.theirs, theirs), append(w.ours, ours)
		w.carry(to, output{ours, &w.ended})
	}
	return nil
}

// Feed copies input, which may be nil, and then calls end. It reads on when nobody takes
// the input any more, because a connection's end is seen only after all that came before it.
func Feed(to io.Writer, input io.Reader, end func() error) {
	if input != nil {
		if _, err := io.Copy(to, input); err != nil {
			_, _ = io.Copy(io.Discard, input)
		}
	}
	_ = end()
}

func (w *wires) carry(to io.Writer, from io.Reader) {
	if to == nil {
		to = io.Discard
	}
	w.copies.Go(func() { _, _ = io.Copy(to, from) })
}

// output sets a deadline for each read, so that a slow client loses nothing.
type output struct {
	file  *os.File
	ended *atomic.Bool
}

func (o output) Read(buffer []byte) (int, error) {
	if o.ended.Load() {
		_ = o.file.SetReadDeadline(time.Now().Add(strayPatience))
	}
	return o.file.Read(buffer)
}

// started leaves the process as the only holder of its files.
func (w *wires) started() {
	for _, file := range w.theirs {
		_ = file.Close()
	}
}

// finish waits for the output of a process that has ended, or never started.
func (w *wires) finish() {
	w.started()
	w.ended.Store(true)
	for _, file := range w.ours {
		_ = file.SetReadDeadline(time.Now().Add(strayPatience))
	}
	w.copies.Wait()
	for _, file := range w.ours {
		_ = file.Close()
	}
}
