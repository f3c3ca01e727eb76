package kubelet

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/stdio"
)

const (
	// replyTimeout is how long the target may be silent after a client's last byte. The protocol
	// does not distinguish a client that has disconnected from one that waits for the reply.
	replyTimeout = 5 * time.Second
	resetPeriod  = 100 * time.Millisecond
)

// forwarded is the client's side of one forwarded connection.
type forwarded struct {
	// ctx ends when the client is taken to have left.
	ctx context.Context
	// end must be called.
	end   context.CancelFunc
	data  io.ReadWriter
	input io.Reader
	// writes counts both the start and the end of each write, so it is odd during one.
	writes atomic.Int64
}

func newForwarded(s *stream, data io.ReadWriter) *forwarded {
	f := &forwarded{data: data, input: &probedInput{stream: s, input: data, client: data}}
	f.ctx, f.end = context.WithCancel(s.ctx)
	return f
}

// join copies both ways until the server has sent all. The server is closed at the client's end.
func (f *forwarded) join(server net.Conn) {
	context.AfterFunc(f.ctx, func() { _ = server.Close() })
	closeWrite := func() error { return nil }
	if half, ok := server.(interface{ CloseWrite() error }); ok {
		closeWrite = half.CloseWrite
	}
	go stdio.Feed(server, f, closeWrite)
	_, _ = io.Copy(f, server)
}

func (f *forwarded) Read(buffer []byte) (int, error) {
	count, err := f.input.Read(buffer)
	if err != nil {
		go f.awaitReply()
	}
	return count, err
}

func (f *forwarded) Write(text []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	f.writes.Add(1)
	defer f.writes.Add(1)
	return f.data.Write(text)
}

func (f *forwarded) awaitReply() {
	defer f.end()
	// Writes to a SPDY stream that the client has reset succeed, and no event tells of the reset.
	spdy, isSPDY := f.data.(interface{ IsFinished() bool })
	var seen int64
	active := time.Now()
	_ = wait.PollUntilContextCancel(f.ctx, resetPeriod, true, func(context.Context) (bool, error) {
		if writes := f.writes.Load(); writes != seen || writes%2 == 1 {
			seen, active = writes, time.Now()
		}
		return time.Since(active) >= replyTimeout || isSPDY && spdy.IsFinished(), nil
	}) // It fails only when ctx ends.
}
