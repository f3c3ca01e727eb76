package job

import (
	"io"
	"os"
	"time"
)

// drainTimeout limits the wait for a sidecar's last output. A process that has left its group may keep the pipe open.
const drainTimeout = 2 * time.Second

// outputCopy passes what a sidecar writes to the console and to a log.
type outputCopy struct {
	reader, writer *os.File
	done           chan struct{}
	// logErr is set before done is closed.
	logErr error
}

func newOutputCopy(console, log io.Writer) (*outputCopy, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &outputCopy{reader: reader, writer: writer, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		// It reads on after a failed write, or the sidecar would block.
		for buffer := make([]byte, 64<<10); ; {
			count, err := reader.Read(buffer)
			if err != nil {
				return
			}
			if c.logErr == nil {
				_, c.logErr = log.Write(buffer[:count])
			}
			_, _ = console.Write(buffer[:count])
		}
	}()
	return c, nil
}

// close returns once the log is complete, or else why it is not.
func (c *outputCopy) close() error {
	_ = c.writer.Close()
	select {
	case <-c.done:
	case <-time.After(drainTimeout):
	}
	_ = c.reader.Close()
	<-c.done
	return c.logErr
}
