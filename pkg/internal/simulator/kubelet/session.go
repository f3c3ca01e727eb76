package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// process is what an exec or attach connects a client to. It returns an exit code.
type process func(context.Context, podruntime.Streams) (int, error)

// session is the remotecommand.Executor or Attacher of one request.
type session struct {
	stream  *stream
	process process
	// hasInput is needed as a WebSocket has every stream, wanted or not.
	hasInput bool
}

func (s session) ExecInContainer(_ context.Context, _, _, _ string, args []string, in io.Reader, out, errOut io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize, _ time.Duration) error {
	code, err := s.run(in, out, errOut, tty, resize)
	if err == nil && code != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("%s exited with %d", args[0], code), Code: code}
	}
	return err
}

func (s session) AttachContainer(_ context.Context, _, _, _ string, in io.Reader, out, errOut io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize) error {
	_, err := s.run(in, out, errOut, tty, resize)
	return err
}

func (s session) run(in io.Reader, out, errOut io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize) (int, error) {
	streams := podruntime.Streams{Stdout: out, Stderr: errOut, Terminal: tty}
	if s.hasInput {
		streams.Stdin = &probedInput{stream: s.stream, input: in, client: cmp.Or(out, errOut)}
	}
	if tty && resize != nil {
		streams.NextSize = func() (uint16, uint16, bool) {
			size, more := <-resize
			return size.Width, size.Height, more
		}
	} else {
		go discardSizes(resize)
	}
	return s.process(s.stream.ctx, streams)
}

// discardSizes drains resize events. An unread one would block the whole connection.
func discardSizes(resize <-chan remotecommand.TerminalSize) {
	for more := resize != nil; more; {
		_, more = <-resize
	}
}
