package console

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
	"github.com/kwokctl/kwokctl/pkg/internal/base/stdio"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// maxBacklog is how much output may wait for one client.
const maxBacklog = 16 << 20

var errTooSlow = fmt.Errorf("the client fell more than %d MiB behind the container's output; read that with kubectl logs", maxBacklog>>20)

// Attach connects a client from now on, until the process or ctx ends. As with containerd, the end of the client's
// input closes the stdin of a container that has stdinOnce and no terminal, and otherwise detaches the client.
func (c *Console) Attach(ctx context.Context, streams podruntime.Streams) error {
	attached := &client{arrived: make(chan struct{}, 1)}
	c.mu.Lock()
	c.clients[attached] = struct{}{}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.clients, attached)
	}()
	go stdio.FollowSize(streams.NextSize, c.copier.Resize)

	detached := make(chan struct{})
	switch {
	case streams.Stdin == nil:
	case c.input == nil:
		go stdio.Feed(io.Discard, streams.Stdin, keepOpen)
	case c.stdinOnce && !c.hasTerminal:
		defer func() { _ = c.input.Close() }()
		go stdio.Feed(c.input, streams.Stdin, c.input.Close)
	default:
		go func() {
			defer close(detached)
			stdio.Feed(c.input, streams.Stdin, keepOpen)
		}()
	}
	for {
		select {
		case <-ctx.Done():
			return attached.send(streams)
		case <-detached:
			return attached.send(streams)
		case <-c.closed:
			return attached.send(streams)
		case <-attached.arrived:
			if err := attached.send(streams); err != nil {
				return err
			}
		}
	}
}

func keepOpen() error { return nil }

// client holds the output that has yet to be sent to one attached client.
type client struct {
	arrived chan struct{}

	mu      sync.Mutex
	backlog []chunk
	size    int
	// overflowed is set for good once output has been dropped.
	overflowed bool
}

type chunk struct {
	stream string
	text   []byte
}

// queue never blocks.
func (c *client) queue(stream string, text []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size += len(text)
	switch last := len(c.backlog) - 1; {
	case c.overflowed || c.size > maxBacklog:
		c.overflowed = true
	case last >= 0 && c.backlog[last].stream == stream && len(c.backlog[last].text) < containerlog.MaxPart:
		c.backlog[last].text = append(c.backlog[last].text, text...)
	default:
		c.backlog = append(c.backlog, chunk{stream, slices.Clone(text)})
	}
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

func (c *client) send(streams podruntime.Streams) error {
	c.mu.Lock()
	backlog, overflowed := c.backlog, c.overflowed
	c.backlog, c.size = nil, 0
	c.mu.Unlock()
	for _, chunk := range backlog {
		to := streams.Stdout
		if chunk.stream == containerlog.Stderr {
			to = streams.Stderr
		}
		if to == nil {
			continue
		}
		if _, err := to.Write(chunk.text); err != nil {
			return err
		}
	}
	if overflowed {
		return errTooSlow
	}
	return nil
}
