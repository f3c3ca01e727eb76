package virtualclock

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"
)

const (
	// replyGrace is how long the rest of a reply may take after a part of it.
	replyGrace = 2 * time.Millisecond
	// changeCipherSpec begins a client's last write in a handshake of TLS 1.3, which gets no reply.
	changeCipherSpec = "\x14\x03\x03"
)

// DialFunc is net.Dialer's DialContext.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Dialer returns a dial function for either side, which dials outside. It suits connections
// that something else holds the clock for, such as a request that is being proxied.
func (c *Clock) Dialer(dial DialFunc) DialFunc { return c.dialer(dial, false) }

// RequestDialer is Dialer for a protocol in which each write gets a reply, such as HTTP/1.1. The clock waits for those.
func (c *Clock) RequestDialer(dial DialFunc) DialFunc { return c.dialer(dial, true) }

func (c *Clock) dialer(dial DialFunc, awaitsReplies bool) DialFunc {
	return func(ctx context.Context, network, address string) (result net.Conn, err error) {
		if !Inside() {
			return dial(ctx, network, address)
		}
		c.callWith(ctx, func(ctx context.Context) {
			if result, err = dial(ctx, network, address); err == nil {
				bridged := c.newConn(result, result)
				if result = bridged; awaitsReplies {
					bridged.peer, bridged.replied = address, make(chan struct{}, 1)
				}
			}
		})
		return result, err
	}
}

// callWith is Call with a context of the outside that ends when ctx, one of the inside, does.
func (c *Clock) callWith(ctx context.Context, f func(context.Context)) {
	var outer context.Context
	var cancel func()
	c.Call(func() { outer, cancel = context.WithCancel(context.Background()) })
	defer context.AfterFunc(ctx, func() { c.outbox <- cancel })()
	c.Call(func() { f(outer) })
}

// conn is a real connection as the inside uses it.
type conn struct {
	net.Conn
	clock  *Clock
	reader io.Reader
	sender *sender
	// replied, a channel of the outside, is nil unless the clock waits for the replies of peer.
	replied chan struct{}
	peer    string
	waiting atomic.Bool
}

// newConn is called outside.
func (c *Clock) newConn(socket net.Conn, reader io.Reader) *conn {
	bridged := &conn{Conn: socket, clock: c, reader: reader, sender: c.newSender()}
	go func() {
		bridged.sender.run()
		_ = socket.Close()
	}()
	return bridged
}

func (c *conn) Read(data []byte) (count int, err error) {
	c.clock.await(func() {
		count, err = c.reader.Read(data)
		if c.replied != nil {
			c.clock.Hold(c.peer)(replyGrace)
			c.endWait()
		}
	})
	return count, err
}

func (c *conn) Write(data []byte) (int, error) {
	if c.replied != nil && !bytes.HasPrefix(data, []byte(changeCipherSpec)) && c.waiting.CompareAndSwap(false, true) {
		release := c.clock.Hold(c.peer)
		go c.clock.Call(func() {
			<-c.replied
			release(0)
		})
	}
	copied := bytes.Clone(data)
	if err := c.sender.send(len(data), func() error { _, err := c.Conn.Write(copied); return err }); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (c *conn) endWait() {
	if c.waiting.CompareAndSwap(true, false) {
		c.replied <- struct{}{}
	}
}

// Close gives the peer some time to read what is queued.
func (c *conn) Close() error {
	c.clock.outbox <- func() {
		_ = c.SetWriteDeadline(time.Now().Add(time.Minute))
		c.sender.close()
		c.endWait()
	}
	return nil
}
