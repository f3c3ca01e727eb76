package virtualclock

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
)

const (
	// A request's body up to this size is read before the request goes inside.
	smallBody = 256 << 10
	// chunkSize is how much of a response is collected before it is sent unasked.
	chunkSize = 32 << 10
)

// Sending is called, inside, with each part of a streamed response, and with nil when a connection
// is taken over. The function that it returns is called, outside, once that part is sent.
type Sending func(chunk []byte) (sent func())

// ServeHTTP is called outside. It has a handler of the inside serve a request. The socket, its TLS and its timeouts stay outside.
func (c *Clock) ServeHTTP(inner http.Handler, w http.ResponseWriter, request *http.Request, sending Sending) {
	served := *request
	if request.ContentLength >= 0 && request.ContentLength <= smallBody {
		content, err := io.ReadAll(request.Body)
		if err != nil {
			http.Error(w, "read the request: "+err.Error(), http.StatusBadRequest)
			return
		}
		served.Body = io.NopCloser(bytes.NewReader(content))
	} else {
		served.Body = body{c, request.Body}
	}
	out := &response{clock: c, real: w, header: http.Header{}, sender: c.newSender(), sending: sending}
	var writer http.ResponseWriter = out
	if _, can := w.(http.Hijacker); can {
		writer = hijackable{out}
	}
	var aborted any
	go func() {
		defer out.sender.close()
		_ = c.Run(request.Context(), func(ctx context.Context) error {
			defer func() { aborted = recover() }()
			out.ctx = ctx
			inner.ServeHTTP(writer, served.WithContext(ctx))
			return out.send(false)
		})
	}()
	if out.sender.run(); aborted != nil {
		panic(aborted)
	}
}

// body is a request's body as the inside reads it.
type body struct {
	clock *Clock
	real  io.ReadCloser
}

func (b body) Read(data []byte) (count int, err error) {
	b.clock.await(func() { count, err = b.real.Read(data) })
	return count, err
}

func (b body) Close() (err error) {
	b.clock.Call(func() { err = b.real.Close() })
	return err
}

// response is the http.ResponseWriter of the inside.
type response struct {
	clock   *Clock
	ctx     context.Context
	real    http.ResponseWriter
	sender  *sender
	sending Sending

	header   http.Header
	status   int
	buffered []byte
	// started is true once the header has been queued.
	started, hijacked bool
}

func (r *response) Header() http.Header { return r.header }

func (r *response) WriteHeader(status int) {
	if r.status == 0 && status != http.StatusContinue {
		r.status = status
	}
}

func (r *response) Write(data []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if r.buffered = append(r.buffered, data...); len(r.buffered) >= chunkSize {
		return len(data), r.send(false)
	}
	return len(data), nil
}

func (r *response) Flush() { _ = r.send(true) } // The next Write fails too.

// send queues what has been written. The outside gets a copy of the header, as the handler may go on changing it for trailers.
func (r *response) send(flush bool) error {
	if r.hijacked {
		return nil
	}
	chunk, status, first, header := r.buffered, r.status, !r.started, r.header.Clone()
	r.buffered, r.started = nil, true
	sent := func() {}
	if flush {
		sent = r.sending(chunk)
	}
	return r.sender.send(len(chunk), func() (err error) {
		defer sent()
		maps.Copy(r.real.Header(), header)
		if first && status != 0 {
			r.real.WriteHeader(status)
		}
		if len(chunk) > 0 {
			_, err = r.real.Write(chunk)
		}
		if flush && err == nil {
			err = http.NewResponseController(r.real).Flush()
		}
		return err
	})
}

// CloseNotify is long deprecated, but the API server's filters only pass on http.Flusher from a writer that also has it.
func (r *response) CloseNotify() <-chan bool {
	closed := make(chan bool, 1)
	context.AfterFunc(r.ctx, func() { closed <- true })
	return closed
}

type hijackable struct{ *response }

func (r hijackable) Hijack() (taken net.Conn, _ *bufio.ReadWriter, err error) {
	if r.status != 0 {
		_ = r.send(false) // A failure shows below.
	}
	r.hijacked = true
	sent := r.sending(nil)
	r.clock.Call(func() {
		defer sent()
		done := make(chan struct{})
		// After the queued writes. A size of 0 never waits, so the outside may queue it too.
		_ = r.sender.send(0, func() error {
			defer close(done)
			var buffered *bufio.ReadWriter
			if taken, buffered, err = http.NewResponseController(r.real).Hijack(); err == nil {
				taken = r.clock.newConn(taken, buffered)
			}
			return err
		})
		<-done
	})
	if err != nil {
		return nil, nil, err
	}
	return taken, bufio.NewReadWriter(bufio.NewReader(taken), bufio.NewWriter(taken)), nil
}

// RoundTripper returns a transport for the inside that makes its requests outside, with real
// time for their certificates. The clock waits for each whole response, so none may be a stream.
func (c *Clock) RoundTripper(next http.RoundTripper) http.RoundTripper { return roundTripper{c, next} }

type roundTripper struct {
	clock *Clock
	next  http.RoundTripper
}

func (t roundTripper) RoundTrip(request *http.Request) (response *http.Response, err error) {
	defer t.clock.Hold(request.URL.Host)(0)
	t.clock.callWith(request.Context(), func(ctx context.Context) {
		outer := request.Clone(ctx)
		outer.Cancel = nil //nolint:staticcheck // A client with a timeout sets it to a channel of the inside, and ends the context too.
		//nolint:bodyclose // It is closed below.
		if response, err = t.next.RoundTrip(outer); err != nil {
			return
		}
		defer func(body io.Closer) { _ = body.Close() }(response.Body)
		var content []byte
		content, err = io.ReadAll(response.Body)
		response.Body, response.Request = io.NopCloser(bytes.NewReader(content)), request
	})
	if err != nil {
		return nil, cmp.Or(request.Context().Err(), err)
	}
	return response, nil
}
